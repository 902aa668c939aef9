"""Writes an export that is text, as it comes."""

from __future__ import annotations

import gzip
from collections.abc import Iterable
from io import BufferedIOBase
from pathlib import Path
from typing import BinaryIO

from itttrace.render.files import replacing

GZIP_LEVEL = 3


def write_file(text: Iterable[str], path: Path) -> None:
    """Compressed if the name ends in `.gz`."""
    with replacing(path) as draft, draft.open("wb") as file:
        if path.suffix.lower() != ".gz":
            write_stream(text, file)
            return
        # Without a name or a time in it, the same export gives the same bytes.
        with gzip.GzipFile("", "wb", GZIP_LEVEL, file, mtime=0) as archive:
            write_stream(text, archive)


def write_stream(text: Iterable[str], stream: BinaryIO | BufferedIOBase) -> None:
    stream.writelines(part.encode(errors="replace") for part in text)
