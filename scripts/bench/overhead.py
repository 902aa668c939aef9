"""How much slower inference is under `itttrace run`, under VizTracer, and when reading OpenVINO's counters.

Whole runs differ by several percent from noise alone. So the variants run side by side and take turns in short blocks,
each stopped, launcher and sampler included, while another has its turn. One process can be lucky for life, so all that
is repeated with fresh processes, and the 95% interval is over those rounds.
"""

import argparse
import math
import os
import random
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean, median, stdev

WORKLOADS = str(Path(__file__).resolve().with_name("workloads.py"))
VARIANTS = {
    "untraced": [WORKLOADS],
    "itttrace": ["-m", "itttrace", "run", "-q", "-o", "result", WORKLOADS],
    "unsampled": ["-m", "itttrace", "run", "-q", "-o", "unsampled", "--sample-interval", "0", WORKLOADS],
    "control": [WORKLOADS],  # untraced too: shows the method's own noise
    "viztracer": ["-m", "viztracer", "--quiet", "-o", "trace.json", WORKLOADS],
    "counters": [WORKLOADS, "--counters"],
}


class Worker:
    def __init__(self, arguments: list[str], folder: str) -> None:
        # itttrace turns oneDNN's own tasks off, which by itself speeds small models up: so must every variant.
        env = {**os.environ, "ONEDNN_ITT_TASK_LEVEL": "0"}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(
            [sys.executable, *arguments], cwd=folder, env=env, text=True, start_new_session=True, **pipes
        )
        self.answer()

    def block(self) -> float:
        os.killpg(self.process.pid, signal.SIGCONT)
        print(file=self.process.stdin, flush=True)
        return self.answer()

    def answer(self) -> float:
        time_ns = float(self.process.stdout.readline())
        os.killpg(self.process.pid, signal.SIGSTOP)
        return time_ns

    def close(self) -> None:
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()


def one_round(workload: str, variants: list[str], blocks: int, order: random.Random) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {name: [] for name in variants}
    workers: dict[str, Worker] = {}
    with tempfile.TemporaryDirectory() as folder:
        try:
            for name in order.sample(variants, len(variants)):
                workers[name] = Worker([*VARIANTS[name], workload], folder)
            for _ in range(blocks):
                for name in order.sample(variants, len(variants)):
                    times[name].append(workers[name].block())
        finally:
            for worker in workers.values():
                worker.close()
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("workloads", nargs="*", default=["tiny", "googlenet", "minilm", "smollm2"])
    parser.add_argument("--variants", default="itttrace,viztracer,counters", help=f"of {', '.join(VARIANTS)}")
    parser.add_argument("--rounds", type=int, default=12)
    parser.add_argument("--blocks", type=int, default=20)
    args = parser.parse_args()
    variants, order = args.variants.split(","), random.Random(0)
    spread = 1.96 + 2.4 / (args.rounds - 1) + 3 / (args.rounds - 1) ** 2  # close to Student's t from 5 rounds on
    for workload in args.workloads:
        rounds = [one_round(workload, ["untraced", *variants], args.blocks, order) for _ in range(args.rounds)]
        print(f"{workload}: {median(median(times['untraced']) for times in rounds) / 1e3:,.0f} µs untraced")
        for name in variants:
            logs = [
                median(math.log(a / b) for a, b in zip(times[name], times["untraced"], strict=True)) for times in rounds
            ]
            low, middle, high = (
                math.exp(mean(logs) + side * spread * stdev(logs) / len(logs) ** 0.5) for side in (-1, 0, 1)
            )
            print(f"  {name:10} {middle:.3f}×  ({low:.3f} to {high:.3f})", flush=True)


if __name__ == "__main__":
    main()
