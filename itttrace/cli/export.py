"""Write a result for other tools: chrome for Perfetto, folded for flame graphs, parquet for DuckDB,
Spark or Dask."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from itttrace.cli import arguments
from itttrace.cli.streams import warn
from itttrace.errors import Error
from itttrace.render.exports.formats import FORMAT_OF_EXTENSION, FORMATS, TABLES_OF_FORMAT
from itttrace.render.exports.schema import COLUMNS

FLAGS = {"table": "--table"}


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_result(parser)
    parser.add_argument(
        "--format",
        choices=FORMATS,
        help=f"default: by the extension, {', '.join(FORMAT_OF_EXTENSION)}",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="PATH",
        help="a file, compressed if *.gz; for parquet also a folder",
    )
    parser.add_argument(
        "--table",
        choices=[name for names in TABLES_OF_FORMAT.values() for name in names],
        metavar="NAME",
        help=f"for parquet, only one of {', '.join(COLUMNS)}; for folded, the sampled `stacks`",
    )


def main(args: argparse.Namespace) -> int:
    if args.output is None:
        _check_standard_output(args.format)
    result = arguments.load(args)
    with result._progress("Exporting"), arguments.as_flags(FLAGS):
        if args.output is None:
            result._export_to_stream(sys.stdout.buffer, args.format, args.table)
        else:
            result.export(args.output, format=args.format, table=args.table)
        notices = result.notices
    warn(notices)
    return 0


def _check_standard_output(format: str | None) -> None:
    if format is None:
        raise Error(f"choose a format: add --format {'|'.join(FORMATS)}")
    if format == "parquet" or sys.stdout.isatty():
        raise Error("say where to write: add -o PATH")
