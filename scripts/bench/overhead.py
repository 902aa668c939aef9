"""How much slower inference is under `itttrace run`, VizTracer, and OpenVINO's counters.

Whole runs differ by several percent from noise alone. So the variants run side by side and take
turns in short blocks, each stopped, launcher and sampler included, while another has its turn. One
process can be lucky for life, so all that is repeated with fresh processes, and the 95% interval
is over those rounds.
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
TRACER = ["-m", "itttrace", "run", "-q"]
VARIANTS = {
    "untraced": [WORKLOADS],
    "itttrace": [*TRACER, "-o", "result", WORKLOADS],
    "unsampled": [*TRACER, "-o", "unsampled", "--sample-interval", "0", WORKLOADS],
    "control": [WORKLOADS],  # untraced too: shows the method's own noise
    "viztracer": ["-m", "viztracer", "--quiet", "-o", "trace.json", WORKLOADS],
    "counters": [WORKLOADS, "--counters"],
}

Round = dict[str, list[float]]  # the nanoseconds of a call in each block, by variant


class Worker:
    def __init__(self, arguments: list[str], folder: str) -> None:
        self.process = subprocess.Popen(
            [sys.executable, *arguments],
            cwd=folder,
            # itttrace turns oneDNN's own tasks off, which by itself speeds small models up: so
            # must every variant.
            env={**os.environ, "ONEDNN_ITT_TASK_LEVEL": "0"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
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


def one_round(workload: str, variants: list[str], blocks: int, order: random.Random) -> Round:
    times: Round = {name: [] for name in variants}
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


def log_slowdown(times: Round, variant: str) -> float:
    pairs = zip(times[variant], times["untraced"], strict=True)
    return median(math.log(time_ns / untraced_ns) for time_ns, untraced_ns in pairs)


def margin(values: list[float]) -> float:
    """Half the 95% interval of their mean."""
    freedom = len(values) - 1
    quantile = 1.96 + 2.4 / freedom + 3 / freedom**2  # close to Student's t from 5 values on
    return quantile * stdev(values) / math.sqrt(len(values))


def report(workload: str, variants: list[str], rounds: list[Round]) -> None:
    untraced_ns = median(median(times["untraced"]) for times in rounds)
    print(f"{workload}: {untraced_ns / 1e3:,.0f} µs untraced")
    for name in variants:
        logs = [log_slowdown(times, name) for times in rounds]
        ratio = math.exp(mean(logs))
        doubt = math.exp(margin(logs))
        print(f"  {name:10} {ratio:.3f}×  ({ratio / doubt:.3f} to {ratio * doubt:.3f})", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("workloads", nargs="*", default=["tiny", "googlenet", "minilm", "smollm2"])
    add("--variants", default="itttrace,viztracer,counters", help=f"of {', '.join(VARIANTS)}")
    add("--rounds", type=int, default=12)
    add("--blocks", type=int, default=20)
    args = parser.parse_args()
    variants = args.variants.split(",")
    contenders = ["untraced", *variants]
    order = random.Random(0)
    for workload in args.workloads:
        rounds = [one_round(workload, contenders, args.blocks, order) for _ in range(args.rounds)]
        report(workload, variants, rounds)


if __name__ == "__main__":
    main()
