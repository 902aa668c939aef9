"""What sampling needs of Linux: a look into a process through /proc, and a py-spy to command."""

from __future__ import annotations

import ctypes
import os
import re
import signal
import struct
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from itttrace.monitor import processes
from itttrace.monitor.stacks import ptrace_scope, spy

INTERPRETER = re.compile(rb"/(lib)?python[\d.]*[dmt]*(\.so[\d.]*)?( \(deleted\))?$", re.MULTILINE)
STACK_FIELD = 25  # "startstack" in /proc/PID/stat, counted from the field after the name

PR_SET_PDEATHSIG = 1
SCHED_SETATTR = {"x86_64": 314, "aarch64": 274}  # the system call, which older C libraries lack
SCHED_ATTR = struct.Struct("IIQiIQQQ")  # size, policy, flags, nice, priority, runtime, and two more
SLICE_NS = 100_000  # the least that Linux takes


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


def main_thread_id(pid: int) -> int | None:
    return pid


def thread_cpu_ns(pid: int, tid: int) -> int | None:
    try:
        with open(f"/proc/{pid}/task/{tid}/schedstat", "rb", buffering=0) as file:
            running_ns, *_ = file.read().split()
            return int(running_ns) or None  # a kernel that does not count says 0
    except (OSError, ValueError):
        return None


class Spy(spy.Spy):
    def _start(self, command: list[str]) -> subprocess.Popen[bytes]:
        # In memory, so that nothing is left behind and a full disk does not matter.
        self._log = open(os.memfd_create("log"), "rb", buffering=0)  # noqa: SIM115
        self._output = open(os.memfd_create("samples"), "rb")  # noqa: SIM115
        output = self._output.fileno()
        libc = ctypes.CDLL(None)
        return subprocess.Popen(
            [*command, f"--output=/proc/self/fd/{output}"],
            env=spy.ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
            pass_fds=[output],
            preexec_fn=partial(_detach, os.getpid(), libc.prctl, libc.syscall),
        )

    def has_ended(self) -> bool:
        if self._process.returncode is None:
            self._reap(os.WNOHANG)
        return self._process.returncode is not None

    def kill(self) -> None:
        if not self.has_ended():
            os.kill(self._process.pid, signal.SIGKILL)
            self._reap(0)

    def cpu_so_far_ns(self) -> int:
        try:
            return processes.cpu_time_ns(self._process.pid)
        except OSError:
            return self.cpu_ns

    def resident_bytes(self) -> int:
        with suppress(OSError), open(f"/proc/{self._process.pid}/statm", "rb", 0) as file:
            _, pages, *_ = file.read().split()
            return int(pages) * os.sysconf("SC_PAGE_SIZE")
        return 0

    def _interrupt(self) -> None:
        os.kill(self._process.pid, signal.SIGINT)

    def _unix_ns(self) -> int:
        return time.time_ns()

    def _restriction(self) -> str:
        return ptrace_scope()

    def _read_log(self, start: int) -> bytes:
        return os.pread(self._log.fileno(), spy.LOG_BYTES, start)

    def _reap(self, options: int) -> None:
        pid, status, usage = os.wait4(self._process.pid, options)  # Popen would not tell the usage
        if pid:
            self._process.returncode = os.waitstatus_to_exitcode(status)
            self.cpu_ns = round((usage.ru_utime + usage.ru_stime) * 1e9)


def _detach(launcher: int, prctl: Callable[..., int], syscall: Callable[..., int]) -> None:
    """Between fork and exec: leave the group that Ctrl+C reaches, but die with the launcher."""
    os.setpgid(0, 0)
    prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != launcher:
        os._exit(1)
    _ask_for_short_slices(syscall)


def _ask_for_short_slices(syscall: Callable[..., int]) -> None:
    """On a busy machine, py-spy would else get a core mostly when the program goes to sleep.

    From Linux 6.12, a task with a shorter slice runs sooner when it wakes, though no more in all.
    """
    number = SCHED_SETATTR.get(os.uname().machine)
    if number and os.sched_getscheduler(0) == os.SCHED_OTHER:
        nice = os.nice(0)
        settings = SCHED_ATTR.pack(SCHED_ATTR.size, os.SCHED_OTHER, 0, nice, 0, SLICE_NS, 0, 0)
        syscall(number, 0, settings, 0)
