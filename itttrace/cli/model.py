"""Count a model's operations, parameters and memory without running it."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from itttrace.cli import arguments
from itttrace.errors import Error
from itttrace.render.files import spare

if TYPE_CHECKING:
    import pandas as pd


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="an IR, an ONNX file, or any other that OpenVINO reads")
    add("--shape", action="append", metavar="SHAPES", help="input shapes: [1,128] or data[1,3,224,224],mask[1,128]")
    add("-d", "--device", help="also compile it, to see fusions and fallback: CPU, HETERO:GPU,CPU")
    add("--table", choices=("ops", "totals", "placement"), help="default: ops, and in text also totals")
    add("--name", metavar="TEXT", help="only the operations with this in their name, or of this type")
    add("--sort", metavar="COLUMN", help="largest first, as in flops or live_bytes (default: the graph's order)")
    add("--top", type=arguments.rows, default=0, metavar="N", help="rows in text and Markdown (default: all)")
    add("--unit", type=arguments.prefix, metavar="1|k|M|G|T", help="of operations and bytes in text (default: adapts)")
    add("--sparsity-ignore-first-conv", action="store_true", help="leave that layer out of the total sparsity")
    add("--sparsity-ignore-fc", action="store_true", help="leave the fully connected layers out of it")
    arguments.add_output(parser)


def main(args: argparse.Namespace) -> int:
    from itttrace.graph.model_files import nearest
    from itttrace.old_analysis.ops import ops, totals
    from itttrace.old_analysis.placement import notices, placement
    from itttrace.render import old_tables as tables
    from itttrace.sources import model_file

    form = arguments.output_format(args)
    spare(args.output, args.model)
    if args.table == "placement" and not args.device:
        raise Error("the table placement needs a device: add -d CPU or -d HETERO:GPU,CPU")
    if args.name is not None and args.table not in (None, "ops"):
        raise Error(f"--name picks rows of ops: leave it out for {args.table}")
    if len(args.shape or ()) > 1:
        raise Error("give one --shape, with the inputs separated by commas; `itttrace profile` takes several")
    trace = model_file.read(args.model, args.shape and args.shape[0], args.device)
    makers = {
        "ops": lambda: ops(trace, name=args.name),
        "totals": lambda: totals(trace, None, args.sparsity_ignore_first_conv, args.sparsity_ignore_fc),
        "placement": lambda: placement(trace),
    }
    table = makers[args.table or "ops"]()
    if args.sort:
        if args.sort not in table:
            raise Error(f"there is no column {args.sort!r}: the nearest are {nearest(args.sort, list(table.columns))}")
        table = table.sort_values(args.sort, ascending=table[args.sort].dtype == object, kind="stable")
    shown, readable = [table], form in ("text", "markdown")
    if readable and args.table is None and args.name is None:
        shown = _overview(table, makers["totals"]())
    with arguments.output(args) as file:
        for position, one in enumerate(shown):
            file.write("\n" * position)
            tables.write(one, form, file, args.top, args.unit)
    warnings = [] if readable else table.attrs["notes"]
    arguments.warn(warnings + (notices(trace) if args.device and args.table != "placement" else []))
    return 0


def _overview(ops: pd.DataFrame, totals: pd.DataFrame) -> list[pd.DataFrame]:
    """The operations that only unpack weights can be half of all, and cost nothing in an inference."""
    shown = ops[ops["fate"] != "folded"]
    notes = [note for note in ops.attrs["notes"] if note not in totals.attrs["notes"]]
    if folded := len(ops) - len(shown):
        notes.append(f"Operations on constants alone ({folded:,}) are folded at compilation; --table ops lists them.")
    shown.attrs = {**ops.attrs, "notes": notes}
    return [shown, totals]
