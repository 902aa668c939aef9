"""Memory, CPU time and threads of a process and its descendants, seen from outside."""

from __future__ import annotations

import os
import re
import sys
import time
from contextlib import suppress
from typing import NamedTuple, Protocol

from itttrace.launch.gauge import Gauge

STATUS = re.compile(rb"VmHWM:\s+(\d+).*?VmRSS:\s+(\d+)(?: kB\nRssAnon:\s+(\d+))?.*?Threads:\s+(\d+)", re.DOTALL)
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
        """Look for new descendants. The cost grows with the number of processes on the machine."""

    def usage(self) -> list[Usage]:
        """Of the members that are alive."""


def tree(root: int) -> Tree:
    return ProcfsTree(root) if sys.platform == "linux" else PsutilTree(root)


class ProcfsTree:
    """psutil would read a file of every process on the machine to find the children, and has no peak on Linux."""

    def __init__(self, root: int) -> None:
        self._root = root
        self._members = {root: Gauge(f"/proc/{root}/status")}
        self._seen: set[str] | None = None
        self._load = Gauge("/proc/loadavg")
        self._newest = b""

    def discover(self) -> None:
        with suppress(OSError, IndexError):
            before, self._newest = self._newest, self._load.read().split()[-1]  # the id that was last handed out
            if before == self._newest != b"0":  # gVisor always says 0
                return
        listed = set(os.listdir("/proc"))
        if self._seen is None:
            self._seen = listed.difference(map(str, range(self._root + 1, self._root + EARLY_PIDS)))
        for pid in sorted(map(int, filter(str.isdecimal, listed - self._seen))):  # a parent before its children
            status = Gauge(f"/proc/{pid}/status")
            with suppress(OSError):
                if (parent := PARENT.search(status.read())) and int(parent[1]) in self._members:
                    self._members[pid] = status
            status.close()
        self._seen = listed

    def usage(self) -> list[Usage]:
        rows = []
        for pid, status in list(self._members.items()):
            try:
                found = STATUS.search(status.read())
                cpu_ns = time.clock_gettime_ns(~pid << 3 | 2)  # the id that clock_getcpuclockid gives
            except OSError:
                del self._members[pid]
                continue
            if found:  # not for a zombie
                peak, resident, anonymous, threads = found.groups()
                private = int(anonymous) << 10 if anonymous else None
                rows.append(Usage(pid, int(resident) << 10, private, int(peak) << 10, cpu_ns, int(threads)))
            if len(rows) > OPEN_FILES:
                status.close()
        return rows


class PsutilTree:
    def __init__(self, root: int) -> None:
        import psutil

        self._gone = psutil.Error
        self._members = {}
        with suppress(self._gone):
            self._members[root] = psutil.Process(root)

    def discover(self) -> None:
        for oldest in list(self._members.values())[:1]:
            with suppress(self._gone):
                for child in oldest.children(recursive=True):
                    self._members.setdefault(child.pid, child)

    def usage(self) -> list[Usage]:
        rows = []
        for pid, process in list(self._members.items()):
            try:
                with process.oneshot():
                    memory, cpu, threads = process.memory_info(), process.cpu_times(), process.num_threads()
            except self._gone:
                del self._members[pid]
                continue
            peak = getattr(memory, "peak_wset", None)  # Windows
            rows.append(Usage(pid, memory.rss, None, peak, round((cpu.user + cpu.system) * 1e9), threads))
        return rows
