"""What holds a thread up: waits for a core, page faults, being blocked, and garbage collections.

A thread reads the kernel's counts at the edges of its tasks, but only now and then. So any long
call or gap lies between two readings that are close to its ends. Only what is notable is written.
"""

from __future__ import annotations

import sys
import time
from _thread import get_ident, get_native_id
from typing import Any

from . import garbage, journal

AVAILABLE = sys.platform == "linux"
if AVAILABLE:
    from resource import RUSAGE_THREAD, getrusage

    from . import libc

    garbage.watch()

SCHEDSTAT = b"/proc/thread-self/schedstat"
FILE_NAMES = sys.getfilesystemencoding()
READING_EVERY_NS = 5_000_000
NEVER = 2**63
MOST_THREADS = 4096  # that are remembered
MANY_FAULTS = 100
MS = 1_000_000

due_ns: dict[int, int] = {}  # by Python's id of a thread: when it is to read again
_latest: dict[int, Reading] = {}


class Floor:
    """The least of a subject that is worth a fact. It doubles, which bounds a run's facts."""

    FACTS_EACH = 1000

    def __init__(self, subject: str, least_ns: int) -> None:
        self.subject = subject
        self.least_ns = least_ns
        self.admitted = 0

    def admits(self, amount_ns: int, now_ns: int) -> bool:
        if amount_ns < self.least_ns:
            return False
        self.admitted += 1
        if self.admitted % self.FACTS_EACH == 0:
            self.least_ns *= 2
            _write("floor", time_ns=now_ns, subject=self.subject, least_ns=self.least_ns)
        return True


GC = Floor("gc", 2 * MS)
CPU_WAIT = Floor("cpu_wait", 2 * MS)
PAGE_FAULTS = Floor("page_faults", 5 * MS)
BLOCKED_IN_TASK = Floor("blocked", 2 * MS)
RESTLESS = Floor("restless", 10 * MS)  # blocked between tasks, and woken again and again
ASLEEP = Floor("asleep", 10 * MS)  # blocked between tasks
COMPUTING = Floor("computing", 10 * MS)  # between tasks


class Reading:
    def __init__(self, wait_ns: int) -> None:
        self.wait_ns = wait_ns
        self.tid = get_native_id()
        self.time_ns = time.monotonic_ns()
        self.cpu_ns = time.thread_time_ns()  # schedstat's own is only as new as the last tick
        self.usage = getrusage(RUSAGE_THREAD)


class Period:
    """The fields of the fact."""

    def __init__(self, before: Reading, after: Reading) -> None:
        self.tid = after.tid
        self.start_ns = before.time_ns
        self.end_ns = after.time_ns
        self.cpu_ns = after.cpu_ns - before.cpu_ns
        self.wait_ns = after.wait_ns - before.wait_ns
        self.system_ns = round((after.usage.ru_stime - before.usage.ru_stime) * 1e9)
        self.minor_faults = after.usage.ru_minflt - before.usage.ru_minflt
        self.major_faults = after.usage.ru_majflt - before.usage.ru_majflt
        self.sleeps = after.usage.ru_nvcsw - before.usage.ru_nvcsw


def note(after_task: bool) -> None:
    """Call it at an edge of a task, if `due_ns` says so."""
    thread = get_ident()
    if len(due_ns) > MOST_THREADS:
        due_ns.clear()
        _latest.clear()
    if not AVAILABLE or journal.window_over():
        due_ns[thread] = NEVER
        return
    due_ns[thread] = time.monotonic_ns() + READING_EVERY_NS
    _note_period(thread, after_task)
    for start_ns, end_ns in garbage.finished():
        if GC.admits(end_ns - start_ns, end_ns):
            _write("gc", start_ns=start_ns, end_ns=end_ns)


def _note_period(thread: int, after_task: bool) -> None:
    counts = libc.read(SCHEDSTAT).split()
    if not counts:
        return
    _cpu_ns, wait_ns, _turns = counts
    before = _latest.get(thread)
    after = _latest[thread] = Reading(int(wait_ns))
    if before and before.tid == after.tid:  # Python gives a dead thread's id to a new one
        period = Period(before, after)
        if _is_notable(period, after_task):
            _write("period", **vars(period))


def _is_notable(period: Period, after_task: bool) -> bool:
    now_ns = period.end_ns
    blocked_ns = now_ns - period.start_ns - period.cpu_ns - period.wait_ns
    if CPU_WAIT.admits(period.wait_ns, now_ns):
        return True
    if period.minor_faults >= MANY_FAULTS and PAGE_FAULTS.admits(period.system_ns, now_ns):
        return True
    if period.major_faults and PAGE_FAULTS.admits(blocked_ns, now_ns):
        return True
    if after_task:
        return BLOCKED_IN_TASK.admits(blocked_ns, now_ns)
    if period.sleeps > 1 and RESTLESS.admits(blocked_ns, now_ns):
        return True
    return COMPUTING.admits(period.cpu_ns, now_ns) or ASLEEP.admits(blocked_ns, now_ns)


def _write(fact: str, **fields: Any) -> None:
    path = journal.file().encode(FILE_NAMES, "surrogateescape")
    libc.append(path, journal.line(fact, fields))
