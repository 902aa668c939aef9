"""How fast large traces are read, beside `json.load` of the same spans. The traces are real runs of a tiny model.

Each step runs in a process of its own. Its time leaves out the imports, and its memory is the process's peak.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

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


def peak_bytes() -> int:
    """Not `ru_maxrss`, which starts from the parent's."""
    return 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])


def step(name: str, path: str, warm_up: str) -> None:
    if name != "json":
        STEPS[name](warm_up)
    start = time.perf_counter()
    kept = STEPS[name](path)  # freeing it is no part of the step
    print(time.perf_counter() - start, peak_bytes(), flush=True)
    del kept


def measure(name: str, path: str, tiny: str, repeats: int = 3) -> tuple[float, float]:
    """Seconds and bytes of the fastest try."""
    command = [sys.executable, __file__, "--step", name, path, tiny]
    tries = (subprocess.check_output(command, text=True).split()[-2:] for _ in range(repeats))
    return min((float(seconds), float(peak)) for seconds, peak in tries)


def record(path: str, spans: int) -> str:
    command = [*ITTTRACE, "run", "-o", path, WORKLOADS, "tiny", "--calls", str(spans // SPANS_A_CALL)]
    summary = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "150 layers" in summary, summary
    return path


def write_chrome(path: str) -> None:
    """The least that Chrome's format allows, so as not to flatter us: our own export says more."""
    spans = itttrace.load(path).table("spans")
    events = spans[["name", "pid", "tid"]].assign(cat=spans["domain"], ph="X", ts=spans["start_ns"] / 1e3)
    events.assign(dur=spans["duration_ns"] / 1e3).to_json(f"{path}.json", orient="records", double_precision=3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--spans", type=int, default=5_000_000, help="the larger trace has ten times as many")
    parser.add_argument("--step", nargs=3, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.step:
        return step(*args.step)
    with tempfile.TemporaryDirectory() as folder:
        tiny, large = record(f"{folder}/tiny", 1000), record(f"{folder}/large", args.spans)
        write_chrome(large)
        (ours, peak), (theirs, _) = measure("tables", large, tiny), measure("json", f"{large}.json", tiny, 2)
        print(f"{args.spans:,} spans: load, stages and layers {ours:.2f} s in {peak / 1e6:,.0f} MB")
        print(f"  json.load {theirs:.2f} s: {theirs / ours:.1f}× as long", flush=True)
        layers, _ = measure("layers", large, tiny)
        for name in ("timeline", "html"):
            extra = measure(name, large, tiny)[0] - measure(name, tiny, tiny)[0]
            print(
                f"  {name}: {extra:.2f} s beyond a tiny result, {extra / layers:.2f}× load and layers ({layers:.2f} s)"
            )
        huge = record(f"{folder}/huge", 10 * args.spans)
        for name in ("tables", "summary"):
            seconds, peak = measure(name, huge, tiny, 2)
            print(f"{10 * args.spans:,} spans: {name} {seconds:.2f} s ({seconds / ours:.1f}×) in {peak / 1e6:,.0f} MB")
    return None


if __name__ == "__main__":
    main()
