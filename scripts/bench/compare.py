"""How well `itttrace compare --fail-above 5` tells a change from noise on this machine.

Each comparison is of two fresh runs of twelve equal convolutions. In the slowed runs, one of them
has a kernel three times as wide, which takes about 20% longer in all; the measured change is
printed. Ends with status 1 unless at most one in 20 identical pairs is a false regression, and
every slowdown is caught and put on the right layer.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

PROGRAM = Path(__file__).resolve().parents[2] / "tests" / "programs" / "conv_chain.py"
ITTTRACE = [sys.executable, "-m", "itttrace"]
DEPTH = 12
PAIRS_A_FALSE_ALARM = 20


class Outcome(NamedTuple):
    failed: bool  # the gate
    change: float  # of the latency
    verdict: str
    layer: str  # the one with the largest difference
    layer_verdict: str


def record(result: Path, *flags: str) -> None:
    program = [PROGRAM, f"--depth={DEPTH}", *flags]
    subprocess.run([*ITTTRACE, "run", "-q", "-o", result, *program], check=True)


def compare(runs: int, *change: str) -> Outcome:
    """Two fresh runs, the second with the flags `change`."""
    with tempfile.TemporaryDirectory() as folder:
        base = Path(folder, "base")
        new = Path(folder, "new")
        record(base, f"--runs={runs}")
        record(new, f"--runs={runs}", *change)
        command = [*ITTTRACE, "compare", base, new, "--fail-above", "5", "--format", "json"]
        done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode > 1:
        sys.exit(done.stderr)
    rows = json.loads(done.stdout)
    latency = next(row for row in rows if row["table"] == "latency")
    layer = next(row for row in rows if row["table"] == "layers")
    failed = done.returncode == 1
    return Outcome(failed, latency["change"], latency["verdict"], layer["layer"], layer["verdict"])


def is_false_regression(runs: int) -> bool:
    outcome = compare(runs)
    print(f"identical  {outcome.change:+7.1%}  {outcome.verdict}")
    return outcome.failed


def is_caught(runs: int, slowed: int) -> bool:
    outcome = compare(runs, f"--slow={slowed}")
    layer = f"conv{slowed}"
    print(f"slow {layer} {outcome.change:+7.1%}  {outcome.verdict}, most in {outcome.layer}")
    return outcome.failed and outcome.layer == layer and outcome.layer_verdict == "slower"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--identical", type=int, default=20, help="comparisons of identical runs")
    parser.add_argument("--slowed", type=int, default=5, help="comparisons with a slowdown")
    parser.add_argument("--runs", type=int, default=500, help="inferences in each run")
    args = parser.parse_args()
    os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

    false = sum(is_false_regression(args.runs) for _ in range(args.identical))
    layers = [5 * number % DEPTH for number in range(args.slowed)]  # spread over the chain
    caught = sum(is_caught(args.runs, layer) for layer in layers)
    print(f"False regressions: {false} of {args.identical}.")
    print(f"Slowdowns caught and put on the right layer: {caught} of {args.slowed}.")
    tolerated = max(args.identical // PAIRS_A_FALSE_ALARM, 1)
    return int(false > tolerated or caught < args.slowed)


if __name__ == "__main__":
    sys.exit(main())
