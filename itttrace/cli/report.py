"""Print or write a result: the summary, one table, or the HTML report."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from itttrace.cli import arguments
from itttrace.errors import Error
from itttrace.render.progress import progress
from itttrace.tables import TABLES

if TYPE_CHECKING:
    from itttrace.trace import Trace

FORMATS = (*arguments.TABLE_FORMATS, "html")
OPTIONS = {"by": "--by", "model": "--of", "name": "--name", "start_ns": "--since", "end_ns": "--until"}


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_result(parser)
    parser.add_argument("--table", choices=TABLES.names, metavar="NAME", help=f"one of {', '.join(TABLES.names)}")
    arguments.add_output(parser, FORMATS)
    add = parser.add_argument_group("shaping a table").add_argument
    add("--by", metavar="KEY", help="split or group the rows: shape, phase, type, module, ...")
    add("--of", metavar="MODEL", help="only this model")
    add("--name", metavar="GLOB", help="only rows with such a name")
    add("--since", type=arguments.moment, metavar="SECONDS", help="only from this moment of the run")
    add("--until", type=arguments.moment, metavar="SECONDS", help="only up to this moment")
    add("--top", type=arguments.rows, metavar="N", help="rows in text and Markdown; 0 is all (default: 20)")
    add("--unit", type=arguments.prefix, metavar="1|k|M|G|T", help="fix the prefix of counts and sizes")


def main(args: argparse.Namespace) -> int:
    form = arguments.output_format(args, FORMATS)
    options = {name: value for name, flag in OPTIONS.items() if (value := getattr(args, flag[2:])) is not None}
    if form == "html" and (args.table or options):
        raise Error("the HTML report holds the whole result: leave out --table and its options")
    name = args.table or ("layers" if options else "stages" if form in ("csv", "json") else None)
    result = arguments.load(args)
    if name is None:
        _whole(result._trace, form, args)
        return 0
    from itttrace.render.text import tables

    with result._progress("Analysing"), arguments.as_flags(OPTIONS):
        table = result._table(name, **options)
        notices = result.notices
    with arguments.output(args) as file:
        tables.write(table, form, file, args.top, args.unit)
    arguments.warn([*(table.notes if form in ("csv", "json") else ()), *notices])
    return 0


def _whole(trace: Trace, form: str, args: argparse.Namespace) -> None:
    from itttrace.render import old_summary as summary

    if form == "html":
        from itttrace.render import html

        with progress("Writing the report", trace):
            page = html.page(trace)
        with arguments.output(args) as file:
            file.write(page)
        return
    with progress("Analysing", trace):
        digest = summary.digest(trace)
    with arguments.output(args) as file:
        (summary.write_markdown if form == "markdown" else summary.write)(digest, file)
