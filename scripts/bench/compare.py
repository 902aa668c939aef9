"""How well `itttrace compare --fail-above 5` tells a change from noise on this machine.

Each comparison is of two fresh runs of twelve equal convolutions. In the slowed runs, one of them has a kernel three
times as wide, which takes about 20% longer in all; the measured change is printed. Ends with status 1 unless at most
one in 20 identical pairs is a false regression, and every slowdown is caught and put on the right layer.
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAM = Path(__file__).resolve().parents[2] / "tests" / "programs" / "conv_chain.py"
ITTTRACE = [sys.executable, "-m", "itttrace"]


def compare(base: Path, new: Path) -> tuple[bool, dict, dict]:
    """Whether the gate failed, the row of latency, and that of the layer with the largest difference."""
    command = [*ITTTRACE, "compare", base, new, "--fail-above", "5", "--format", "json"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode > 1:
        sys.exit(done.stderr)
    rows = json.loads(done.stdout)
    latency, layer = (next(row for row in rows if row["table"] == name) for name in ("latency", "layers"))
    return done.returncode == 1, latency, layer


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--identical", type=int, default=20, help="comparisons of identical runs")
    parser.add_argument("--slowed", type=int, default=5, help="comparisons with a slowdown")
    parser.add_argument("--runs", type=int, default=500, help="inferences in each run")
    args = parser.parse_args()
    os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
    numbers = itertools.count()

    with tempfile.TemporaryDirectory() as folder:

        def run(*flags: str) -> Path:
            result = Path(folder, str(next(numbers)))
            program = [PROGRAM, "--depth=12", f"--runs={args.runs}", *flags]
            subprocess.run([*ITTTRACE, "run", "-q", "-o", result, *program], check=True)
            return result

        false = caught = 0
        for _ in range(args.identical):
            failed, latency, _ = compare(run(), run())
            false += failed
            print(f"identical  {latency['change']:+7.1%}  {latency['verdict']}")
        for slow in (5 * number % 12 for number in range(args.slowed)):
            failed, latency, layer = compare(run(), run(f"--slow={slow}"))
            caught += failed and (layer["layer"], layer["verdict"]) == (f"conv{slow}", "slower")
            print(f"slow conv{slow} {latency['change']:+7.1%}  {latency['verdict']}, most in {layer['layer']}")

    print(f"False regressions: {false} of {args.identical}.")
    print(f"Slowdowns caught and put on the right layer: {caught} of {args.slowed}.")
    return int(20 * false > max(args.identical, 20) or caught < args.slowed)


if __name__ == "__main__":
    sys.exit(main())
