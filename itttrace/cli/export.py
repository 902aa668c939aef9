"""Write a result for other tools: chrome for Perfetto, folded for flame graphs, parquet for DuckDB, Spark or Dask."""

from __future__ import annotations

import argparse
import gzip
import importlib
import importlib.util
import sys
from collections.abc import Iterator
from pathlib import Path

from itttrace.cli import arguments
from itttrace.errors import Error
from itttrace.render.exports.schema import COLUMNS
from itttrace.render.files import replacing
from itttrace.render.progress import progress

FORMATS = {".json": "chrome", ".folded": "folded", ".parquet": "parquet"}


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_result(parser)
    parser.add_argument("--format", choices=FORMATS.values(), help=f"default: by the extension, {', '.join(FORMATS)}")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="PATH", help="a file, compressed if *.gz; for parquet also a folder"
    )
    parser.add_argument(
        "--table", choices=COLUMNS, metavar="NAME", help=f"for parquet, only one of {', '.join(COLUMNS)}"
    )


def main(args: argparse.Namespace) -> int:
    path: Path | None = args.output
    form = args.format or (path and FORMATS.get(Path(path.name.lower().removesuffix(".gz")).suffix))
    if not form:
        raise Error(f"choose a format: add --format {'|'.join(FORMATS.values())}")
    if args.table and form != "parquet":
        raise Error(f"the {form} export does not take --table")
    if path is None and (form == "parquet" or sys.stdout.isatty()):
        raise Error("say where to write: add -o PATH")
    if form == "parquet" and importlib.util.find_spec("pyarrow") is None:
        raise Error("the parquet export needs pyarrow: run `pip install pyarrow`")
    exporter = importlib.import_module(f"itttrace.render.exports.{form}")
    result = arguments.load(args)
    with progress("Exporting", result._trace):
        if form == "parquet":
            exporter.write(result._trace, result.table, path, args.table)
        else:
            _write(exporter.text(result._trace), path)
        notices = result.notices
    arguments.warn(notices)
    return 0


def _write(text: Iterator[str], path: Path | None) -> None:
    blocks = (part.encode(errors="replace") for part in text)
    if path is None:
        sys.stdout.buffer.writelines(blocks)
        return
    with replacing(path) as draft, draft.open("wb") as file:
        if path.suffix.lower() == ".gz":
            with gzip.GzipFile("", "wb", 3, file, mtime=0) as archive:
                archive.writelines(blocks)
        else:
            file.writelines(blocks)
