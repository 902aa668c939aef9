"""Which program a process is running, from /proc."""

from __future__ import annotations

import os
import re
import time
from contextlib import suppress

INTERPRETER = re.compile(rb"/(lib)?python[\d.]*[dmt]*(\.so[\d.]*)?( \(deleted\))?$", re.MULTILINE)
STACK_FIELD = 25  # "startstack" in /proc/PID/stat, counted from the field after the name


def image(pid: int) -> bytes | None:
    """Something that changes when the process calls exec. None once it has ended."""
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
            _, _, after_name = file.read().rpartition(b")")
    except OSError:
        return None
    fields = after_name.split()
    if not fields or fields[0] in (b"Z", b"X"):
        return None
    with suppress(OSError):  # the address alone may not be randomised
        return fields[STACK_FIELD] + os.readlink(b"/proc/%d/exe" % pid)
    return fields[STACK_FIELD]


def is_python(pid: int) -> bool:
    """An interpreter, or a program that embeds one."""
    try:
        with open(f"/proc/{pid}/maps", "rb") as maps:
            return bool(INTERPRETER.search(maps.read()))
    except PermissionError:  # py-spy will be refused too, which is worth a notice for a Python
        return _is_named_python(pid)
    except OSError:
        return False


def _is_named_python(pid: int) -> bool:
    try:
        with open(f"/proc/{pid}/cmdline", "rb") as file:
            program, _, _ = file.read().partition(b"\0")
    except OSError:
        return False
    return bool(INTERPRETER.search(b"/" + program))


def thread_ids(pid: int) -> list[int]:
    try:
        return [int(name) for name in os.listdir(f"/proc/{pid}/task")]
    except OSError:
        return []


def thread_cpu_ns(pid: int, tid: int) -> int | None:
    try:
        with open(f"/proc/{pid}/task/{tid}/schedstat", "rb", buffering=0) as file:
            running_ns, *_ = file.read().split()
            return int(running_ns) or None  # a kernel that does not count says 0
    except (OSError, ValueError):
        return None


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
        if is_python(pid):
            return True
        since_ns = self._since_ns.setdefault((pid, image), now_ns)
        self._due_ns[pid, image] = now_ns + (now_ns - since_ns)
        return False

    def keep_only(self, running: dict[int, bytes]) -> None:
        for gone in self._since_ns.keys() - running.items():
            del self._since_ns[gone]
            del self._due_ns[gone]
