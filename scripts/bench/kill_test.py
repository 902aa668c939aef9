"""Kill traced runs at random moments, and check that every task that had ended is in the result.

The program counts its finished tasks in a mapped file, which survives as the trace must. Every
other run kills the launcher too.
"""

import argparse
import mmap
import os
import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import itttrace

THREADS = 2
LONGEST_DELAY_S = 0.1
TRACER = [sys.executable, "-m", "itttrace", "run", "-q", "-o", "result"]


def count_tasks(path: str) -> None:
    import ittapi.native as itt

    with open(path, "r+b") as file:
        ended = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")

    def work(thread: int) -> None:
        domain = itt.Domain("kill")
        name = itt.StringHandle(f"thread {thread}")
        while True:
            itt.task_begin(domain, name)
            itt.task_end(domain)
            ended[thread] += 1

    print(os.getpid(), flush=True)
    for thread in range(THREADS):
        threading.Thread(target=work, args=(thread,)).start()


def one_run(folder: Path, delay: float, whole_group: bool) -> tuple[int, int]:
    """The number of tasks that had ended, and how many of them are missing."""
    (folder / "ended").write_bytes(bytes(8 * THREADS))
    command = [*TRACER, os.path.abspath(__file__), "--count", "ended"]
    launcher = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, start_new_session=True)
    with launcher:
        assert launcher.stdout
        pid = int(launcher.stdout.readline())
        time.sleep(delay)
        if whole_group:
            os.killpg(launcher.pid, signal.SIGKILL)
        else:
            os.kill(pid, signal.SIGKILL)
        launcher.stdout.read()
    spans = itttrace.load(folder / "result").table("spans")
    recorded = spans["name"][~spans["truncated"]].value_counts()
    ended = memoryview((folder / "ended").read_bytes()).cast("q")
    missing = 0
    for thread, count in enumerate(ended):
        missing += max(count - recorded.get(f"thread {thread}", 0), 0)
    return sum(ended), missing


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--count", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.count:
        count_tasks(args.count)
        return 0
    moments = random.Random(0)
    ended = 0
    lost = 0
    for run in range(args.runs):
        delay = moments.uniform(0, LONGEST_DELAY_S)
        with tempfile.TemporaryDirectory() as folder:
            finished, missing = one_run(Path(folder), delay, whole_group=run % 2 == 1)
        ended += finished
        lost += missing
    print(f"{args.runs} runs, {ended:,} tasks had ended, {lost:,} lost")
    return int(lost > 0 or not ended)


if __name__ == "__main__":
    sys.exit(main())
