"""Compile a model, run it on generated inputs, and trace that: no script is needed."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from itttrace import layout
from itttrace.cli import arguments
from itttrace.cli.arguments import whole_number
from itttrace.errors import Error

if TYPE_CHECKING:
    from itttrace.trace import Trace

RUNS = 50
LAYERS = ["layer", "type", "MFLOPs", "gflops_per_s", "gbytes_per_s", "time_ns", "share"]


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="an IR, an ONNX file, or any other that OpenVINO reads")
    add("-o", "--output", metavar="DIR", help=f"a new or empty directory (default: under {layout.RESULTS}/)")
    add("-d", "--device", default="CPU", help="default: CPU")
    add("-n", "--runs", type=whole_number(1), default=RUNS, help=f"inferences for each shape (default: {RUNS})")
    add("--shape", action="append", default=[], metavar="SHAPES", help="as in data[1,3,224,224]; may be repeated")
    add("--from", dest="first", action="append", default=[], metavar="OP", help="begin with this operation")
    add("--to", dest="last", action="append", default=[], metavar="OP", help="end with this operation")
    add("--threads", type=whole_number(1, 4096), metavar="N", help="use at most this many CPU threads")
    add("--hint", type=str.lower, choices=("latency", "throughput"), help="default: throughput with --requests")
    add("--requests", type=whole_number(1, 1024), metavar="N", help="in parallel (default: what suits the hint)")
    add("-q", "--quiet", action="store_true", help="skip the tables")
    add("--top", type=whole_number(0), metavar="N", help="layers to show; 0 is all (default: 20)")


def main(args: argparse.Namespace) -> int:
    from itttrace import sources
    from itttrace.graph import model_files
    from itttrace.launch import driver
    from itttrace.launch.child import end_as
    from itttrace.launch.session import Options, record

    job = driver.Job(
        args.model, args.device, args.runs, args.shape, args.first, args.last, args.threads, args.hint, args.requests
    )
    # Whatever is wrong with the job is said before a result directory is made for it.
    model_files.check_device(job.device)
    if job.threads and "CPU" not in job.device and job.device != "AUTO":
        raise Error(f"--threads limits the CPU's threads, and {job.device} uses none: leave it out")
    driver.variants(job)
    options = Options()
    options.perf_counters = "GPU" in job.device or "NPU" in job.device  # their layers emit no events
    program = [sys.executable, "-m", driver.__name__, json.dumps(vars(job))]
    directory, status = record(program, Path(job.model).stem, args.output, options)
    if status == 0 and not args.quiet:
        _report(sources.read(directory), args)
        print(f"\nThe result is in {directory}; `itttrace report {directory}` shows more.")
    return end_as(status)


def _report(trace: Trace, args: argparse.Namespace) -> None:
    from itttrace import units
    from itttrace.names import printable
    from itttrace.old_analysis import placement
    from itttrace.old_analysis.inferences import inferences
    from itttrace.old_analysis.layers import layers
    from itttrace.old_analysis.notices import notices
    from itttrace.old_analysis.scaling import scaling
    from itttrace.render import old_tables as tables

    calls, table = inferences(trace), layers(trace)
    table["MFLOPs"] = ((table["flops"] + table["iops"]) / 1e6).astype(float)
    table["time_ns"] = table["p50_ns"].fillna(table["mean_ns"])  # counters have only a mean
    for label, own in calls.groupby("model", sort=False, observed=True):
        steady = own[1:] if len(own) > 1 else own
        elapsed_ns = (steady["start_ns"] + steady["duration_ns"]).max() - steady["start_ns"].min()
        print(printable(f"{label} {own['shape'].iloc[0]} on {args.device}"))
        rows = table[table["model"] == label]
        rows = rows.assign(share=rows["share"] / rows["share"].sum())
        rows.attrs = {**table.attrs, "brief": LAYERS}
        tables.write(rows, "text", sys.stdout, args.top)
        print(
            f"{units.plural(len(own), 'inference')}: median latency {units.duration(steady['duration_ns'].median())}, "
            f"throughput {units.number(len(steady) * 1e9 / elapsed_ns)} per second\n"
        )
    tables.write(scaling(trace), "text", sys.stdout, 0)
    arguments.warn([*notices(trace), *placement.notices(trace)])
