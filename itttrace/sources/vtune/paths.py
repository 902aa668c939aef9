"""Where a VTune result and its parts are."""

from __future__ import annotations

from pathlib import Path

DATABASE = Path("sqlite-db", "dicer.db")
DESCRIPTOR_SUFFIXES = (".vtune", ".amplxe")  # the second to 2019
SQLITE_MAGIC = b"SQLite format 3\0"


def results(path: Path) -> list[Path]:
    """The results that a path stands for: itself, the one it is part of, or those just inside it.

    A database that was taken out of its result stands for itself.
    """
    if path.is_dir():
        return _results_of_folder(path)
    if path.suffix in DESCRIPTOR_SUFFIXES:
        return [path.parent]
    folder = path.resolve().parent.parent
    if path.resolve() == folder / DATABASE:
        return [folder]
    return [path] if _is_sqlite(path) else []


def database(result: Path) -> Path | None:
    """None until the result is finalized."""
    path = result if result.is_file() else result / DATABASE
    return path if path.is_file() and path.stat().st_size else None


def descriptor(result: Path) -> Path | None:
    for suffix in DESCRIPTOR_SUFFIXES:
        for path in sorted(result.glob(f"*{suffix}")):
            if path.is_file():
                return path
    return None


def _results_of_folder(folder: Path) -> list[Path]:
    if folder.name == DATABASE.parent.name:
        return [folder.parent]
    if _is_result(folder):
        return [folder]
    return sorted(filter(_is_result, folder.iterdir()))


def _is_result(folder: Path) -> bool:
    try:
        return (folder / DATABASE).exists() or descriptor(folder) is not None
    except OSError:  # a neighbour that we may not enter
        return False


def _is_sqlite(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(SQLITE_MAGIC)) == SQLITE_MAGIC
