"""Draw a result as PNG, SVG or PDF."""

from __future__ import annotations

import argparse
from pathlib import Path

import itttrace
from itttrace.cli import arguments
from itttrace.cli.streams import warn
from itttrace.errors import Error
from itttrace.render.plots import file_format
from itttrace.views.plots import KINDS

OPTIONS = {
    "model": "--of",
    "index": "--index",
    "top": "--top",
    "start_ns": "--since",
    "end_ns": "--until",
    "base": "--base",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    kinds = [f"  {kind:11}{purpose}" for kind, purpose in KINDS.items()]
    parser.epilog = "\n".join(["kinds:", *kinds])
    arguments.add_result(parser)
    add = parser.add_argument
    add("--kind", choices=KINDS, metavar="NAME", help="see below (default: timeline)")
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="a .png, .svg or .pdf")

    choosing = parser.add_argument_group("choosing what to draw")
    arguments.add_selection(choosing)
    add = choosing.add_argument
    add(
        "--index",
        type=int,
        metavar="N",
        help="which inference: 0 is the first, -1 the last (default: the median)",
    )
    add(
        "--top",
        type=arguments.rows,
        metavar="N",
        help="how many layers or types to name; 0 is all, up to 200",
    )
    add("--base", metavar="RESULT", help="the earlier result, to compare with")


def main(args: argparse.Namespace) -> int:
    file_format(args.output)
    kind = args.kind or _implied_kind(args)
    if kind == "compare" and args.base is None:
        raise Error("the compare plot needs the earlier result: add --base RESULT")
    options = arguments.chosen_options(args, OPTIONS)
    result = arguments.load(args)
    if args.base is not None:
        options["base"] = itttrace.load(args.base)
    with result._progress("Drawing"), arguments.as_flags(OPTIONS):
        result.plot(kind, path=args.output, **options)
        notices = result.notices
    warn(notices)
    return 0


def _implied_kind(args: argparse.Namespace) -> str:
    if args.base:
        return "compare"
    if args.index is not None:
        return "inference"
    return "timeline"
