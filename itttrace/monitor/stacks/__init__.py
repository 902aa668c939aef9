"""Samples the stacks of the program's Python threads, from outside. docs/stacks.md describes it.

A sampler inside the program would need the GIL, and get it only where the program lets go of it.
So py-spy reads the interpreter's memory, while a thread of the launcher directs it.
"""

from __future__ import annotations

import sys
import threading

from itttrace.monitor import background

# How long py-spy may take to hand them in. On Windows, a Python has to start to ask for them.
LAST_SAMPLES_S = 20.0 if sys.platform == "win32" else 3.0
STOP_TIMEOUT_S = LAST_SAMPLES_S + 2
# An interpreter takes about this long to start, and a program that is over by then costs nothing.
FIRST_LOOK_S = 0.015
PTRACE_SCOPE = "/proc/sys/kernel/yama/ptrace_scope"


def ptrace_scope() -> str:
    """Yama's limit on reading another process's memory, from "0" to "3". Empty without Yama."""
    try:
        with open(PTRACE_SCOPE, "rb") as file:
            return file.read().decode().strip()
    except OSError:
        return ""


class StackSampler:
    def __init__(
        self, path: str, rate_hz: int | None, start_ns: int, end_ns: int | None, max_bytes: int
    ) -> None:
        """Without a rate, it is chosen as the run goes. The times are monotonic."""
        self._path = path
        self._rate_hz = rate_hz
        self._start_ns = start_ns
        self._end_ns = end_ns
        self._max_bytes = max_bytes
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self, pid: int) -> None:
        """Sample every Python in the tree of processes under `pid`."""
        self._thread = background.start("stacks", lambda: self._record(pid))

    def stop(self) -> None:
        self._stopping.set()

    def join(self) -> None:
        """Wait until the last samples are stored."""
        if self._thread:
            self._thread.join(STOP_TIMEOUT_S)

    def _record(self, pid: int) -> None:
        """Each py-spy dies with this thread."""
        if self._stopping.wait(FIRST_LOOK_S):
            return

        # Here, they hold up nobody.
        from itttrace.monitor.stacks.director import Director
        from itttrace.monitor.stacks.pace import Pace
        from itttrace.monitor.stacks.store import Store

        store = Store(self._path, self._max_bytes)
        director = Director(pid, store, Pace(self._rate_hz), self._start_ns, self._end_ns)
        while not self._stopping.is_set() and not director.is_done():
            director.look()
            self._stopping.wait(director.until_next_look_s())
        director.finish()
