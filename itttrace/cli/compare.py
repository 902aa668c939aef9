"""Set two results side by side: latency, stages, layers, energy, and what changed in the set-up."""

from __future__ import annotations

import argparse
import math
import os
import sys

import itttrace
from itttrace.cli import arguments

FORMATS = (*arguments.TABLE_FORMATS, "html")
TABLES = ("latency", "stages", "layers", "types", "matching", "energy", "setup")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("base", metavar="BASE", help="the result before the change")
    add("new", metavar="NEW", help="the result after it")
    add("--fail-above", type=_fraction, metavar="PERCENT", help="exit with 1 if steady latency is this much worse")
    add("--noise", type=_fraction, metavar="PERCENT", help="by how much identical runs differ here (default: 8)")
    add("--table", choices=TABLES, metavar="NAME", help=f"only one of {', '.join(TABLES)}")
    arguments.add_output(parser, FORMATS)
    add("--top", type=arguments.rows, metavar="N", help="rows of each table in text, Markdown and HTML; 0 is all")


def main(args: argparse.Namespace) -> int:
    from itttrace.old_analysis.comparison import compare, gate, noise
    from itttrace.render import comparison
    from itttrace.render.progress import progress

    form = arguments.output_format(args, FORMATS)
    arguments.spare(args.output, args.base, args.new)
    with progress("Reading"):
        base, new = (itttrace.load(path)._trace for path in (args.base, args.new))
    with progress("Comparing", new):
        found = compare(base, new, noise.RUN_NOISE if args.noise is None else args.noise)
    try:
        with arguments.output(args) as file:
            comparison.write(found, form, file, args.table, args.top)
            file.flush()
    except BrokenPipeError:  # `| head` must not turn a regression into success
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if args.table or args.output or form in ("csv", "json"):
        arguments.warn(found.notices)
    if args.fail_above is None:
        return 0
    failed, lines = gate.check(found, args.fail_above)
    arguments.warn(lines)
    return int(failed)


def _fraction(text: str) -> float:
    try:
        percent = float(text.removesuffix("%"))
    except ValueError:
        percent = math.nan
    if not 0 <= percent < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a percentage, such as 5")
    return percent / 100
