"""Print or write a result: the summary, one table, or the HTML report."""

from __future__ import annotations

import argparse
import math

from itttrace import units
from itttrace.analysis import TABLES
from itttrace.cli import arguments
from itttrace.errors import Error

FORMATS = (*arguments.TABLE_FORMATS, "html")
OPTIONS = {"by": "--by", "model": "--of", "name": "--name", "start_ns": "--since", "end_ns": "--until"}


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_result(parser)
    parser.add_argument("--table", choices=TABLES, metavar="NAME", help=f"one of {', '.join(TABLES)}")
    arguments.add_output(parser, FORMATS)
    add = parser.add_argument_group("shaping a table").add_argument
    add("--by", metavar="KEY", help="split or group the rows: shape, phase, type, module, ...")
    add("--of", metavar="MODEL", help="only this model")
    add("--name", metavar="GLOB", help="only rows with such a name")
    add("--since", type=_nanoseconds, metavar="SECONDS", help="only from this moment of the run")
    add("--until", type=_nanoseconds, metavar="SECONDS", help="only up to this moment")
    add("--top", type=_rows, metavar="N", help="rows in text and Markdown; 0 is all (default: 20)")
    add("--unit", choices=[prefix for prefix in units.PREFIXES if prefix], help="fix the prefix of counts and sizes")


def main(args: argparse.Namespace) -> int:
    form = arguments.output_format(args, FORMATS)
    options = {name: value for name, flag in OPTIONS.items() if (value := getattr(args, flag[2:])) is not None}
    if form == "html" and (args.table or options):
        raise Error("the HTML report holds the whole result: leave out --table and its options")
    name = args.table or ("layers" if options else "stages" if form in ("csv", "json") else None)
    result = arguments.load(args)
    from itttrace.render import summary, tables

    if name is None:
        with arguments.output(args) as file:
            if form == "html":
                from itttrace.render import html

                file.write(html.page(result._trace))
            elif form == "markdown":
                file.write(summary.markdown(result._trace))
            else:
                summary.write(result._trace, file)
        return 0
    if refused := [flag for option, flag in OPTIONS.items() if option in options.keys() - result._options(name)]:
        raise Error(f"the table {name} does not take {refused[0]}")
    table = result.table(name, **options)
    with arguments.output(args) as file:
        tables.write(table, form, file, args.top, args.unit)
    arguments.warn([*(table.attrs.get("notes", ()) if form in ("csv", "json") else ()), *result.notices])
    return 0


def _nanoseconds(text: str) -> int:
    try:
        seconds = float(text[:-2]) / 1e3 if text.endswith("ms") else float(text.removesuffix("s"))
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < 1e9:
        raise argparse.ArgumentTypeError(f"{text!r} is not a moment of the run, such as 1.5 or 200ms")
    return round(seconds * 1e9)


def _rows(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of rows")
    return int(text)
