"""How fast large traces are read, beside `json.load` of the same spans.

The traces are real runs of a tiny model. Each step runs in a process of its own. Its time leaves
out the imports, and its memory is the process's peak.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import itttrace
from itttrace import cli

ITTTRACE = [sys.executable, "-m", "itttrace"]
WORKLOADS = str(Path(__file__).resolve().with_name("workloads.py"))
SPANS_A_CALL = 153  # the layers, the execution, the pipeline region and the call
STEPS = {
    "json": lambda path: json.loads(Path(path).read_bytes()),
    "tables": lambda path: list(map(itttrace.load(path).table, ("stages", "layers"))),
    "layers": lambda path: itttrace.load(path).table("layers"),
    "summary": lambda path: cli.main(["report", path, "-o", f"{path}.txt"]),
    "timeline": lambda path: cli.main(["plot", path, "-o", f"{path}.png"]),
    "html": lambda path: cli.main(["report", path, "-o", f"{path}.html"]),
}


class Cost(NamedTuple):
    seconds: float
    peak_mb: float


def peak_bytes() -> int:
    """Not `ru_maxrss`, which starts from the parent's."""
    _, _, rest = Path("/proc/self/status").read_text().partition("VmHWM:")
    return 1024 * int(rest.split()[0])


def step(name: str, path: str, warm_up: str) -> None:
    if name != "json":
        STEPS[name](warm_up)
    start = time.perf_counter()
    kept = STEPS[name](path)  # freeing it is no part of the step
    print(time.perf_counter() - start, peak_bytes(), flush=True)
    del kept


def measure(name: str, path: str, tiny: str, repeats: int = 3) -> Cost:
    """The fastest try."""
    command = [sys.executable, __file__, "--step", name, path, tiny]
    tries = []
    for _ in range(repeats):
        *_, seconds, peak = subprocess.check_output(command, text=True).split()
        tries.append(Cost(float(seconds), int(peak) / 1e6))
    return min(tries)


def record(path: str, spans: int) -> str:
    calls = spans // SPANS_A_CALL
    command = [*ITTTRACE, "run", "-o", path, WORKLOADS, "tiny", "--calls", str(calls)]
    summary = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "150 layers" in summary, summary
    return path


def write_chrome(path: str) -> None:
    """The least that Chrome's format allows, so as not to flatter us: our own export says more."""
    spans = itttrace.load(path).table("spans")
    events = spans[["name", "pid", "tid"]].assign(
        cat=spans["domain"],
        ph="X",
        ts=spans["start_ns"] / 1e3,
        dur=spans["duration_ns"] / 1e3,
    )
    events.to_json(f"{path}.json", orient="records", double_precision=3)


def beside_json(large: str, tiny: str, spans: int) -> Cost:
    write_chrome(large)
    ours = measure("tables", large, tiny)
    theirs = measure("json", f"{large}.json", tiny, repeats=2)
    ratio = theirs.seconds / ours.seconds
    cost = f"{ours.seconds:.2f} s in {ours.peak_mb:,.0f} MB"
    print(f"{spans:,} spans: load, stages and layers {cost}")
    print(f"  json.load {theirs.seconds:.2f} s: {ratio:.1f}× as long", flush=True)
    return ours


def drawing(large: str, tiny: str) -> None:
    layers_s = measure("layers", large, tiny).seconds
    for name in ("timeline", "html"):
        extra_s = measure(name, large, tiny).seconds - measure(name, tiny, tiny).seconds
        print(
            f"  {name}: {extra_s:.2f} s beyond a tiny result, "
            f"{extra_s / layers_s:.2f}× load and layers ({layers_s:.2f} s)"
        )


def scaling(huge: str, tiny: str, spans: int, large: Cost) -> None:
    for name in ("tables", "summary"):
        seconds, peak_mb = measure(name, huge, tiny, repeats=2)
        ratio = seconds / large.seconds
        print(f"{spans:,} spans: {name} {seconds:.2f} s ({ratio:.1f}×) in {peak_mb:,.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("--spans", type=int, default=5_000_000, help="the larger trace has ten times as many")
    add("--step", nargs=3, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.step:
        step(*args.step)
        return
    with tempfile.TemporaryDirectory() as folder:
        tiny = record(f"{folder}/tiny", 1000)
        large = record(f"{folder}/large", args.spans)
        cost = beside_json(large, tiny, args.spans)
        drawing(large, tiny)
        huge_spans = 10 * args.spans
        scaling(record(f"{folder}/huge", huge_spans), tiny, huge_spans, cost)


if __name__ == "__main__":
    main()
