"""Opening VTune's database without writing a byte beside it."""

from __future__ import annotations

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from itttrace.errors import Error
from itttrace.sources.vtune.database import Database

HEADER_SIZE = 100
WRITE_VERSION = slice(18, 19)  # in the header
WRITE_AHEAD = b"\2"
LFS_POINTER = b"version https://git-lfs"
LOCK_WAIT_SECONDS = 0.2


@contextmanager
def opened(path: Path) -> Iterator[Database]:
    try:
        _check_readable(path)
        with _harmless_uri(path) as uri, closing(sqlite3.connect(uri, uri=True)) as connection:
            yield Database(path, connection)
    # SQLite does not enforce types, so a damaged cell shows only when it is converted.
    except (sqlite3.Error, TypeError, ValueError, OverflowError) as error:
        raise Error(
            f"{path} is a damaged or incomplete VTune database ({error}): "
            "copy it again, or rebuild it with `vtune -finalize -r RESULT`"
        ) from None


@contextmanager
def _harmless_uri(path: Path) -> Iterator[str]:
    """That of the file itself, or of a copy if it has a log: applying a log writes."""
    logs = [log for log in (Path(f"{path}-wal"), Path(f"{path}-journal")) if log.is_file()]
    if not any(log.stat().st_size for log in logs):
        yield f"{path.resolve().as_uri()}?immutable=1"
        return
    with tempfile.TemporaryDirectory(prefix="itttrace-") as scratch:
        for file in (path, *logs):
            shutil.copyfile(file, Path(scratch, file.name))
        yield Path(scratch, path.name).as_uri()


def _check_readable(path: Path) -> None:
    with path.open("rb") as file:
        header = file.read(HEADER_SIZE)
    if header.startswith(LFS_POINTER):
        raise Error(f"{path} is a Git LFS pointer, not the VTune database: run `git lfs pull`")
    # With a write-ahead log, even a reader creates files, and a writer locks nobody out.
    if header[WRITE_VERSION] != WRITE_AHEAD and _is_locked(path):
        raise Error(
            f"{path} is a VTune database that is locked: let VTune finish, or close the result"
        )


def _is_locked(path: Path) -> bool:
    uri = f"{path.resolve().as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(uri, timeout=LOCK_WAIT_SECONDS, uri=True)) as connection:
            connection.execute("PRAGMA schema_version")
    except sqlite3.OperationalError as error:
        return "locked" in str(error)
    return False
