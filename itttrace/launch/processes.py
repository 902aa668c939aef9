"""Memory, CPU time and threads of a process and its descendants, seen from outside."""

from __future__ import annotations

import os
import re
import sys
import time
from contextlib import suppress
from typing import NamedTuple, Protocol

from itttrace.launch.sensors import contents

STATUS = re.compile(rb"\n(PPid|VmHWM|VmRSS|RssAnon|Threads):\s+(\d+)")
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
        self._members = {root}
        self._seen: set[str] | None = None

    def discover(self) -> None:
        listed = set(os.listdir("/proc"))
        if self._seen is None:
            self._seen = listed.difference(map(str, range(self._root, self._root + EARLY_PIDS)))
        for pid in sorted(map(int, filter(str.isdecimal, listed - self._seen))):  # a parent before its children
            with suppress(OSError, KeyError):
                if int(self._status(pid)[b"PPid"]) in self._members:
                    self._members.add(pid)
        self._seen = listed

    def usage(self) -> list[Usage]:
        rows = []
        for pid in sorted(self._members):
            try:
                status = self._status(pid)
                cpu_ns = time.clock_gettime_ns(~pid << 3 | 2)  # the id that clock_getcpuclockid gives
            except OSError:
                self._members.remove(pid)
                continue
            if b"VmRSS" in status:  # a zombie has none
                anonymous, peak = (int(status[key]) << 10 if key in status else None for key in (b"RssAnon", b"VmHWM"))
                rows.append(Usage(pid, int(status[b"VmRSS"]) << 10, anonymous, peak, cpu_ns, int(status[b"Threads"])))
        return rows

    @staticmethod
    def _status(pid: int) -> dict[bytes, bytes]:
        return dict(STATUS.findall(contents(f"/proc/{pid}/status")))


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
