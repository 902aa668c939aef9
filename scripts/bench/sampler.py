"""The sampler's share of one core at the default pace, against a simulated laptop's sysfs.

Ends with status 1 if any case reaches 1%. Reading real RAPL registers costs more than reading
these files. With --stacks, it measures py-spy and the thread that directs it instead.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from itttrace.monitor.sampler import DEFAULT_INTERVAL_S, Sampler
from itttrace.monitor.stacks import StackSampler, pace
from itttrace.sources import python_stacks


class Case(NamedTuple):
    threads: int = 1  # of the program
    children: int = 0
    bystanders: int = 0  # other processes on the machine


LIMIT = 0.01
CASES = [Case(), Case(threads=500), Case(children=50), Case(bystanders=2000)]
RAPL_ZONES = {"0": "package-0", "0:0": "core", "0:1": "uncore", "0:2": "dram", "1": "psys"}
PROGRAM = """
import subprocess, sys, threading, time
threads, children = map(int, sys.argv[1:])
for _ in range(threads - 1):
    threading.Thread(target=time.sleep, args=(3600,), daemon=True).start()
kept = [subprocess.Popen(["sleep", "3600"]) for _ in range(children)]
print(flush=True)
time.sleep(3600)
"""


def laptop(root: Path) -> None:
    npu = "bus/pci/drivers/intel_vpu/0000:00:0b.0"
    files = {
        "class/power_supply/BAT0/status": "Discharging",
        "class/power_supply/BAT0/power_now": 9_000_000,
        f"{npu}/npu_busy_time_us": 0,
        f"{npu}/npu_memory_utilization": 0,
        "fs/cgroup/cpu.max": "200000 100000",
        "fs/cgroup/cpu.stat": "throttled_usec 0",
    }
    for zone, name in RAPL_ZONES.items():
        files[f"class/powercap/intel-rapl:{zone}/name"] = name
        files[f"class/powercap/intel-rapl:{zone}/energy_uj"] = 10**11
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{content}\n")


@contextmanager
def program(threads: int, children: int) -> Iterator[subprocess.Popen]:
    command = [sys.executable, "-c", PROGRAM, str(threads), str(children)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        try:
            yield process
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def measure(path: Path, pid: int, seconds: float) -> tuple[float, list[dict]]:
    """This process does nothing else meanwhile, so its CPU time is the sampler's."""
    cpu = time.process_time()
    wall = time.monotonic()
    sampler = Sampler(path, time.perf_counter_ns(), DEFAULT_INTERVAL_S)
    sampler.start(pid)
    time.sleep(seconds)
    sampler.stop()
    share = (time.process_time() - cpu) / (time.monotonic() - wall)
    records = map(json.loads, path.read_text().splitlines())
    return share, [record for record in records if "time_ns" in record]


def run_case(case: Case, seconds: float) -> float:
    """Print its row, and return the sampler's share of a core."""
    with tempfile.TemporaryDirectory() as folder, program(1, case.bystanders) as crowd:
        os.environ["ITTTRACE_SYSFS"] = folder
        laptop(Path(folder))
        crowd.stdout.readline()
        with program(case.threads, case.children) as traced:
            traced.stdout.readline()
            share, samples = measure(Path(folder, "samples.jsonl"), traced.pid, seconds)
    trees = [sample["processes"] for sample in samples if "processes" in sample]
    setting = f"{case.threads:7}  {case.children:8}  {case.bystanders:10}"
    rates = f"{len(samples) / seconds:9.1f}  {len(trees) / seconds:13.1f}"
    print(f"{setting}  {rates}  {len(trees[-1]):14}  {share:15.2%}")
    return share


def stacks_cpu_ns(pid: int, rate_hz: int, seconds: float) -> int:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "stacks.jsonl")
        sampler = StackSampler(str(path), rate_hz, start_ns=0, end_ns=None, max_bytes=10**9)
        sampler.start(pid)
        while not python_stacks.read(path, 0).unfinished:
            time.sleep(0.01)
        time.sleep(seconds)
        sampler.stop()
        sampler.join()
        return python_stacks.read(path, 0).cpu_ns


def run_stacks(seconds: float) -> None:
    print("threads  samples/s  share of a core, with one attachment")
    for threads in (1, 20):
        with program(threads, 0) as traced:
            traced.stdout.readline()
            for rate_hz in (pace.SATURATED_HZ, pace.USUAL_HZ, pace.OPENING_HZ):
                share = stacks_cpu_ns(traced.pid, rate_hz, seconds) / 1e9 / seconds
                print(f"{threads:7}  {rate_hz:9}  {share:15.2%}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--seconds", type=float, default=20, help="for each case, the sampler's start included")
    add("--stacks", action="store_true", help="measure the sampler of Python's stacks")
    args = parser.parse_args()
    seconds = args.seconds
    if args.stacks:
        run_stacks(seconds)
        return 0
    print(
        "threads  children  bystanders  samples/s  of the tree/s  processes seen  share of a core"
    )
    worst = max(run_case(case, seconds) for case in CASES)
    return int(worst >= LIMIT)


if __name__ == "__main__":
    sys.exit(main())
