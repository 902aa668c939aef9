"""Print or write a result: the summary, one table, or the HTML report."""

from __future__ import annotations

import argparse
import io
from typing import TYPE_CHECKING, Any

from itttrace.cli import arguments
from itttrace.cli.streams import warn
from itttrace.errors import Error
from itttrace.tables import TABLES

if TYPE_CHECKING:
    from itttrace.result import Result

FORMATS = (*arguments.TABLE_FORMATS, "html")
OPTIONS = {
    "by": "--by",
    "model": "--of",
    "name": "--name",
    "start_ns": "--since",
    "end_ns": "--until",
}


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_result(parser)
    tables = ", ".join(TABLES.names)
    parser.add_argument("--table", choices=TABLES.names, metavar="NAME", help=f"one of {tables}")
    arguments.add_output(parser, FORMATS)

    shaping = parser.add_argument_group("shaping a table or the summary")
    add = shaping.add_argument
    add("--by", metavar="KEY", help="split or group the rows: shape, type, module, network, ...")
    add("--name", metavar="GLOB", help="only rows with such a name")
    arguments.add_selection(shaping)
    add(
        "--top",
        type=arguments.rows,
        metavar="N",
        help="rows in text and Markdown; 0 is all (default: 20)",
    )
    add(
        "--unit",
        type=arguments.prefix,
        metavar="1|k|M|G|T",
        help="fix the prefix of counts and sizes",
    )


def main(args: argparse.Namespace) -> int:
    form = arguments.output_format(args, FORMATS)
    options = arguments.chosen_options(args, OPTIONS)
    if form == "html" and (args.table or options):
        raise Error("the HTML report holds the whole result: leave out --table and its options")
    table = args.table or _implied_table(form, options)
    result = arguments.load(args)
    if table:
        _write_table(result, table, options, form, args)
    elif form == "html":
        _write_report(result, args)
    else:
        _write_summary(result, options, form, args)
    return 0


def _implied_table(form: str, options: dict[str, Any]) -> str | None:
    if "by" in options or "name" in options:
        return "layers"
    return "stages" if form in arguments.DATA_FORMATS else None


def _write_table(
    result: Result, name: str, options: dict[str, Any], form: str, args: argparse.Namespace
) -> None:
    from itttrace.render.text import tables

    with result._progress("Analysing"), arguments.as_flags(OPTIONS):
        table = result._table(name, **options)
        notices = result.notices
    with arguments.output(args) as file:
        tables.write(table, form, file, args.top, args.unit)
    if form in arguments.DATA_FORMATS:
        warn(table.notes)
    warn(notices)


def _write_report(result: Result, args: argparse.Namespace) -> None:
    page = io.StringIO()  # the output may be the terminal that shows the progress
    with result._progress("Writing the report"):
        result.report(page)
    with arguments.output(args) as file:
        file.write(page.getvalue())


def _write_summary(
    result: Result, options: dict[str, Any], form: str, args: argparse.Namespace
) -> None:
    with arguments.output(args) as file:
        with result._progress("Analysing"):
            text = result.summary(form, terminal=file, **options)
        file.write(text)
