"""Draw a result as PNG, SVG or PDF."""

from __future__ import annotations

import argparse
from pathlib import Path

import itttrace
from itttrace.cli import arguments
from itttrace.errors import Error
from itttrace.render import plots
from itttrace.render.progress import progress

OPTIONS = {
    "model": "--of",
    "index": "--index",
    "top": "--top",
    "start_ns": "--since",
    "end_ns": "--until",
    "base": "--base",
}
MOST_ROWS = 200


def configure(parser: argparse.ArgumentParser) -> None:
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "kinds:\n" + "\n".join(f"  {kind:11}{purpose}" for kind, purpose in plots.KINDS.items())
    arguments.add_result(parser)
    parser.add_argument("--kind", choices=plots.KINDS, metavar="NAME", help="see below (default: timeline)")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE", help="a .png, .svg or .pdf")
    add = parser.add_argument_group("choosing what to draw").add_argument
    add("--of", metavar="MODEL", help="only this model")
    add("--index", type=int, metavar="N", help="which inference: 0 is the first, -1 the last (default: the median)")
    add(
        "--top", type=arguments.rows, metavar="N", help=f"how many layers or types to name; 0 is all, up to {MOST_ROWS}"
    )
    add("--since", type=arguments.moment, metavar="SECONDS", help="only from this moment of the run")
    add("--until", type=arguments.moment, metavar="SECONDS", help="only up to this moment")
    add("--base", metavar="RESULT", help="the earlier result, to compare with")


def main(args: argparse.Namespace) -> int:
    plots.file_format(args.output)
    kind = args.kind or ("compare" if args.base else "timeline" if args.index is None else "inference")
    options = {name: value for name, flag in OPTIONS.items() if (value := getattr(args, flag[2:])) is not None}
    if refused := [OPTIONS[name] for name in options if name not in plots.options(kind)]:
        raise Error(f"the {kind} plot does not take {refused[0]}")
    if "top" in options:
        options["top"] = min(args.top or MOST_ROWS, MOST_ROWS)
    if kind == "compare" and args.base is None:
        raise Error("the compare plot needs the earlier result: add --base RESULT")
    result = arguments.load(args)
    if args.base is not None:
        options["base"] = itttrace.load(args.base)._trace
    with progress("Drawing", result._trace):
        plots.write(kind, result._trace, args.output, **options)
        notices = result.notices
    arguments.warn(notices)
    return 0
