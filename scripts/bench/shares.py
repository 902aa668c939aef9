"""How far the sampled share of each function is from what the program's own clock says.

The program has four steps of about 2 ms: pure Python, a C call that holds the GIL, an inference and
a sleep. Ends with status 1 if any share is off by more than 3 points.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import itttrace

PROGRAM = Path(__file__).resolve().parents[2] / "tests" / "programs" / "known_shares.py"
PLACES = ("main", "thread", "fork", "spawn")
LIMIT_POINTS = 3


def errors(place: str, seconds: float, flags: list[str]) -> dict[str, float]:
    """Of one run, in points, by step."""
    with tempfile.TemporaryDirectory() as folder:
        tracer = [sys.executable, "-m", "itttrace", "run", "-q", "-o", folder, *flags]
        truth = json.loads(subprocess.check_output([*tracer, PROGRAM, place, str(seconds)]))
        table = itttrace.load(folder).table("functions", by="thread")
    rows = table[table["tid"] == truth["tid"]]
    names = rows["function"].str.rpartition(".")[2]
    sampled_ns = rows.groupby(names)["total_ns"].sum()
    whole_ns = sum(truth["steps"].values())
    return {
        step: 100 * (sampled_ns.get(step, 0) - true_ns) / whole_ns
        for step, true_ns in truth["steps"].items()
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("places", nargs="*", default=PLACES, help=f"where the loop runs: {', '.join(PLACES)}")
    add("--seconds", type=float, default=8)
    add("--rounds", type=int, default=3)
    add("--stack-rate", help="default: itttrace's")
    args = parser.parse_args()
    flags = ["--stack-rate", args.stack_rate] if args.stack_rate else []

    worst_of_runs = []
    for place in args.places:
        for _ in range(args.rounds):
            points = errors(place, args.seconds, flags)
            worst_of_runs.append(max(map(abs, points.values())))
            cells = [f"{step} {error:+.1f}" for step, error in points.items()]
            print(f"{place:7} {'  '.join(cells)}", flush=True)
    within = sum(worst <= LIMIT_POINTS for worst in worst_of_runs)
    print(
        f"{within} of {len(worst_of_runs)} runs within {LIMIT_POINTS} points; a run's largest "
        f"error is {median(worst_of_runs):.1f} in the median, and {max(worst_of_runs):.1f} at worst"
    )
    return int(within < len(worst_of_runs))


if __name__ == "__main__":
    sys.exit(main())
