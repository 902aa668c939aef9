"""Memory, CPU time and threads of a process and its descendants, seen from outside."""

from __future__ import annotations

import os
import re
import sys
import time
from contextlib import suppress
from typing import NamedTuple, Protocol

from itttrace.monitor.gauge import Gauge

STATUS = re.compile(  # sizes are in KiB
    rb"VmHWM:\s+(\d+)"
    rb".*?VmRSS:\s+(\d+)"
    rb"(?: kB\nRssAnon:\s+(\d+))?"
    rb".*?Threads:\s+(\d+)",
    re.DOTALL,
)
KIB = 1024
PARENT = re.compile(rb"\nPPid:\s+(\d+)")
OPEN_FILES = 32  # a larger tree must not use up the launcher's descriptors
EARLY_PIDS = 1024  # how many ids the machine may hand out between the launch and our first look


class Usage(NamedTuple):
    """A row of "processes" in samples.jsonl."""

    pid: int
    resident: int
    anonymous: int | None  # the part of `resident` that no file backs
    peak: int | None
    cpu_ns: int
    threads: int


class Tree(Protocol):
    def discover(self) -> None:
        """Look for new descendants. The cost grows with the machine's number of processes."""

    def usage(self) -> list[Usage]:
        """Of the members that are alive."""


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def tree(root: int) -> Tree:
    if sys.platform == "linux":
        return ProcfsTree(root)
    return PsutilTree(root)


class ProcfsTree:
    """For Linux, where psutil has no peak, and reads a file of every process to find children."""

    def __init__(self, root: int) -> None:
        self._root = root
        self._members = {root: _status(root)}
        self._seen: set[str] | None = None  # the names in /proc
        self._load = Gauge("/proc/loadavg")
        self._newest_pid = b""

    def discover(self) -> None:
        if not self._any_process_started():
            return
        listed = set(os.listdir("/proc"))
        if self._seen is None:
            early = range(self._root + 1, self._root + EARLY_PIDS)
            self._seen = listed.difference(map(str, early))
        new = [int(name) for name in listed - self._seen if name.isdecimal()]
        for pid in sorted(new):  # a parent before its children
            self._admit_if_descendant(pid)
        self._seen = listed

    def _any_process_started(self) -> bool:
        """Since the last look; True if there is no telling."""
        before = self._newest_pid
        try:
            self._newest_pid = self._load.read().split()[-1]
        except (OSError, IndexError):
            return True
        return self._newest_pid != before or before == b"0"  # gVisor always says 0

    def _admit_if_descendant(self, pid: int) -> None:
        status = _status(pid)
        with suppress(OSError):
            parent = PARENT.search(status.read())
            if parent and int(parent[1]) in self._members:
                self._members[pid] = status
        status.close()

    def usage(self) -> list[Usage]:
        rows = []
        for pid, status in list(self._members.items()):
            try:
                row = _read_usage(pid, status)
            except OSError:
                del self._members[pid]
                continue
            if row:
                rows.append(row)
            if len(rows) > OPEN_FILES:
                status.close()
        return rows


def cpu_time_ns(pid: int) -> int:
    """On Linux. Raises OSError once the process is gone."""
    cpu_clock = ~pid << 3 | 2  # the id that clock_getcpuclockid gives
    return time.clock_gettime_ns(cpu_clock)


def _status(pid: int) -> Gauge:
    return Gauge(f"/proc/{pid}/status")


def _read_usage(pid: int, status: Gauge) -> Usage | None:
    """None for a zombie. Raises OSError once the process is gone."""
    found = STATUS.search(status.read())
    cpu_ns = cpu_time_ns(pid)
    if not found:
        return None
    peak_kib, resident_kib, anonymous_kib, threads = found.groups()
    anonymous = int(anonymous_kib) * KIB if anonymous_kib else None
    return Usage(pid, int(resident_kib) * KIB, anonymous, int(peak_kib) * KIB, cpu_ns, int(threads))


def _private_resident_bytes(pid: int) -> int | None:
    """psutil would walk every page for it."""
    if sys.platform != "win32":
        return None
    from itttrace import windows
    from itttrace.probe import working_set

    _, private = working_set.sizes(windows.process(pid, windows.QUERY_LIMITED))
    return private or None


class PsutilTree:
    def __init__(self, root: int) -> None:
        import psutil

        self._gone = (psutil.Error, OSError)
        self._members = {}
        self._threads: dict[int, int] = {}  # by pid
        with suppress(*self._gone):
            self._members[root] = psutil.Process(root)

    def discover(self) -> None:
        if not self._members:
            return
        oldest = next(iter(self._members.values()))
        with suppress(*self._gone):
            for child in oldest.children(recursive=True):
                self._members.setdefault(child.pid, child)
        self._threads.clear()  # on Windows, counting them costs as much as looking for children

    def usage(self) -> list[Usage]:
        rows = []
        for pid, process in list(self._members.items()):
            try:
                with process.oneshot():
                    memory = process.memory_info()
                    anonymous = _private_resident_bytes(pid)
                    cpu = process.cpu_times()
                    threads = self._threads.get(pid) or process.num_threads()
            except self._gone:
                del self._members[pid]
                continue
            self._threads[pid] = threads
            peak = getattr(memory, "peak_wset", None)  # Windows
            cpu_ns = round((cpu.user + cpu.system) * 1e9)
            rows.append(Usage(pid, memory.rss, anonymous, peak, cpu_ns, threads))
        return rows
