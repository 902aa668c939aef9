"""Time loading a constructed VTune database, against the bare SQL query that lists its tasks."""

import argparse
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import itttrace

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))
import constructed_vtune

BARE_QUERY = """
    SELECT kind.name, domain.name, process.pid, thread.thread_id, thread.name,
           data.start_tsc, data.end_tsc
    FROM task_data data
    JOIN dd_task task ON task.rowid = data.attr
    JOIN dd_task_type kind ON kind.rowid = task.type
    LEFT JOIN dd_domain domain ON domain.rowid = kind.domain
    LEFT JOIN dd_band band ON band.rowid = data.__bucket_idx
    LEFT JOIN dd_thread thread ON thread.rowid = band.dd_thread
    LEFT JOIN dd_process process ON process.rowid = thread.process
    ORDER BY data.start_tsc"""


def tasks(count: int) -> Iterator[tuple[int, int, str, str, int, int]]:
    """Operators nested three deep on eight threads, as PyTorch's are."""
    for number in range(count):
        call, depth = divmod(number, 3)
        tid = call % 8 + 1
        start_ns = call * 1000 + depth
        end_ns = call * 1000 + 900 - depth
        yield 1, tid, "PyTorch", f"aten::op{number % 499}", start_ns, end_ns


def bare_query(result: Path) -> object:
    with closing(sqlite3.connect(result / "sqlite-db" / "dicer.db")) as database:
        return database.execute(BARE_QUERY).fetchall()


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=1_500_000)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        result = Path(scratch, "r000hs")
        constructed_vtune.write(result, tasks(args.tasks), duration_ns=args.tasks * 1000)
        # This also warms imports and caches.
        assert itttrace.load(result).table("hotspots")["count"].sum() == args.tasks
        jobs = {
            "bare query": lambda: bare_query(result),
            "load": lambda: itttrace.load(result),
            "load and hotspots": lambda: itttrace.load(result).table("hotspots"),
        }
        best = dict.fromkeys(jobs, float("inf"))
        for _ in range(args.rounds):
            for name, job in jobs.items():
                best[name] = min(best[name], seconds(job))
    print(f"{args.tasks:,} tasks, best of {args.rounds}; the target for load is at most 2×")
    for name, spent in best.items():
        print(f"{name:18} {spent:6.2f} s  {spent / best['bare query']:.2f}×")


if __name__ == "__main__":
    main()
