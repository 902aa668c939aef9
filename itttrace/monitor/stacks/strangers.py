"""Tells the Python processes from the others, without asking too often."""

from __future__ import annotations

import time

from itttrace.monitor.stacks.systems import system


class Strangers:
    """Processes that were no Python when last asked. Each may yet load one, as a library."""

    def __init__(self) -> None:
        self._since_ns: dict[tuple[int, bytes], int] = {}
        self._due_ns: dict[tuple[int, bytes], int] = {}

    def is_python(self, pid: int, image: bytes) -> bool:
        """Asks again whenever the process's age has doubled."""
        now_ns = time.perf_counter_ns()
        if now_ns < self._due_ns.get((pid, image), 0):
            return False
        if system.is_python(pid):
            return True
        since_ns = self._since_ns.setdefault((pid, image), now_ns)
        self._due_ns[pid, image] = now_ns + (now_ns - since_ns)
        return False

    def keep_only(self, running: dict[int, bytes]) -> None:
        for gone in self._since_ns.keys() - running.items():
            del self._since_ns[gone]
            del self._due_ns[gone]
