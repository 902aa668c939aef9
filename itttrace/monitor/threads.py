"""Which threads ran, waited for a core, or waited for input, seen from outside. For Linux."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from itttrace.monitor.gauge import Gauge
from itttrace.monitor.processes import Usage

LEAST_NS = 2_000_000  # of running or waiting, for a row
MOST_ROWS = 3  # of each kind, for a process in one sample
OPEN_FILES = 128


class _InputCalls(NamedTuple):
    """The numbers of the system calls in which a thread waits for input."""

    always: set[int]  # read, readv, recv*, accept*, poll, ppoll, epoll_*wait*
    selects: set[int]  # without descriptors, these are how Python slept until 3.11


INPUT_CALLS = {
    "x86_64": _InputCalls({0, 19, 45, 47, 299, 43, 288, 7, 271, 232, 281, 441}, {23, 270}),
    "aarch64": _InputCalls({63, 65, 207, 212, 243, 202, 242, 73, 22, 441}, {72}),
}


class Activity(NamedTuple):
    """A row of "threads" in samples.jsonl: since the look before."""

    pid: int
    tid: int
    cpu_ns: int
    wait_ns: int


class InputWait(NamedTuple):
    """A row of "input", once the wait is over: the first and the last look that saw it."""

    pid: int
    tid: int
    start_ns: int
    end_ns: int


class _Thread:
    def __init__(self, pid: int, tid: int) -> None:
        self.pid = pid
        self.tid = tid
        self.schedstat = Gauge(f"/proc/{pid}/task/{tid}/schedstat")
        self.cpu_ns = 0
        self.wait_ns = 0
        self.input_wait: InputWait | None = None

    def activity(self) -> Activity:
        """Raises OSError once the thread is gone."""
        cpu_ns, wait_ns, _turns = map(int, self.schedstat.read().split())
        since = Activity(self.pid, self.tid, cpu_ns - self.cpu_ns, wait_ns - self.wait_ns)
        self.cpu_ns = cpu_ns
        self.wait_ns = wait_ns
        return since


class Threads:
    def __init__(self) -> None:
        self._processes: dict[int, dict[int, _Thread]] = {}
        self._input_calls = INPUT_CALLS.get(os.uname().machine)
        self._sees_input = False

    def look(self, processes: list[Usage], last: bool) -> dict[str, object]:
        """The entries of a sample. "input" is left out where it cannot be seen."""
        waits_before = self._input_waits()
        self._processes = {usage.pid: self._members(usage) for usage in processes}
        self._sees_input = self._input_calls is not None
        now_ns = time.perf_counter_ns()
        rows: list[Activity] = []
        for threads in self._processes.values():
            rows += _notable(list(self._activities(threads, now_ns)))

        waits = self._input_waits()
        over = [wait for key, wait in waits_before.items() if last or key not in waits]
        if not (self._sees_input or over):
            return {"threads": rows}
        return {"threads": rows, "input": over}

    def _input_waits(self) -> dict[tuple[int, int], InputWait]:
        """Those that were going on at the latest look, by thread and start."""
        threads = (thread for members in self._processes.values() for thread in members.values())
        waits = filter(None, (thread.input_wait for thread in threads))
        return {(wait.tid, wait.start_ns): wait for wait in waits}

    def _members(self, usage: Usage) -> dict[int, _Thread]:
        known = self._processes.get(usage.pid, {})
        if len(known) != usage.threads:
            with suppress(OSError):
                for tid in set(map(int, os.listdir(f"/proc/{usage.pid}/task"))) - known.keys():
                    known[tid] = _Thread(usage.pid, tid)
        return known

    def _activities(self, threads: dict[int, _Thread], now_ns: int) -> Iterator[Activity]:
        is_crowded = sum(map(len, self._processes.values())) > OPEN_FILES
        for thread in list(threads.values()):
            try:
                activity = thread.activity()
            except (OSError, ValueError):
                del threads[thread.tid]
                continue
            if is_crowded:
                thread.schedstat.close()
            self._follow_input(thread, activity, now_ns)
            yield activity

    def _follow_input(self, thread: _Thread, activity: Activity, now_ns: int) -> None:
        wait = thread.input_wait
        if not activity.cpu_ns:  # so it is still where it was
            thread.input_wait = wait and wait._replace(end_ns=now_ns)
            return
        thread.input_wait = None
        if self._waits_for_input(thread):
            thread.input_wait = InputWait(thread.pid, thread.tid, now_ns, now_ns)

    def _waits_for_input(self, thread: _Thread) -> bool:
        if self._input_calls is None:
            return False
        try:
            fields = Gauge(f"/proc/{thread.pid}/task/{thread.tid}/syscall").read().split()
            number = int(fields[0])
        except (ValueError, IndexError):  # it says "running"
            return False
        except ProcessLookupError:
            return False
        except OSError:
            self._sees_input = False
            return False
        if number in self._input_calls.selects:
            return int(fields[1], 16) > 0
        return number in self._input_calls.always


def _notable(activities: list[Activity]) -> list[Activity]:
    running = sorted(activities, key=lambda activity: -activity.cpu_ns)[:MOST_ROWS]
    waiting = sorted(activities, key=lambda activity: -activity.wait_ns)[:MOST_ROWS]
    chosen = {*running, *waiting}
    return sorted(each for each in chosen if max(each.cpu_ns, each.wait_ns) >= LEAST_NS)
