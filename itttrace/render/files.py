"""Writing a file whole or not at all."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from itttrace import layout
from itttrace.errors import Error


def spare(output: Path | None, *inputs: str | Path | None) -> None:
    """Refuse to write over an input, or over the manifest of one."""
    if output is None or not output.is_file():
        return
    for given in filter(None, inputs):
        for precious in (given, Path(given, layout.MANIFEST)):
            if os.path.exists(precious) and output.samefile(precious):
                raise Error(f"{output} is the input: write to another file")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` only if the block succeeds."""
    if path.is_dir():
        raise Error(f"cannot write {path}: it is a directory")
    if path.exists() and not path.is_file():  # /dev/stdout, or a named pipe
        yield path
        return
    target = path.resolve()
    draft = target.with_name(f".itttrace-{os.getpid()}{target.suffix}")
    try:
        yield draft
        draft.replace(target)
    except OSError as error:
        raise Error(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        with suppress(OSError):
            draft.unlink()
