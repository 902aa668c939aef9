"""Which export is meant, and whether it can be made."""

from __future__ import annotations

import importlib.util
from pathlib import Path

from itttrace.errors import Error
from itttrace.registry import UnknownOption
from itttrace.render.exports.schema import COLUMNS

FORMAT_OF_EXTENSION = {".json": "chrome", ".folded": "folded", ".parquet": "parquet"}
FORMATS = tuple(FORMAT_OF_EXTENSION.values())
TABLES_OF_FORMAT = {"parquet": tuple(COLUMNS), "folded": ("stacks",)}


def format_by_name(path: Path) -> str:
    extension = Path(path.name.lower().removesuffix(".gz")).suffix
    if extension not in FORMAT_OF_EXTENSION:
        raise Error(
            f"cannot tell the format from the name {path}: "
            f"give the format ({', '.join(FORMATS)}), "
            f"or a name that ends in its extension ({', '.join(FORMAT_OF_EXTENSION)})"
        )
    return FORMAT_OF_EXTENSION[extension]


def check_request(format: str, table: str | None) -> None:
    if format not in FORMATS:
        raise Error(f"there is no export {format!r}: choose from {', '.join(FORMATS)}")
    if table is not None and format not in TABLES_OF_FORMAT:
        raise UnknownOption(f"the {format} export", "table", [])
    if table is not None and table not in TABLES_OF_FORMAT[format]:
        choices = ", ".join(TABLES_OF_FORMAT[format])
        raise Error(f"the {format} export has no table {table!r}: choose from {choices}")
    if format == "parquet" and importlib.util.find_spec("pyarrow") is None:
        raise Error("the parquet export needs pyarrow: run `pip install pyarrow`")
