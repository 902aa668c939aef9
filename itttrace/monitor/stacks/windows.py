"""What sampling needs of Windows: a look into a process, and a py-spy to command.

psutil would copy the list of every thread on the machine for each look.
"""

from __future__ import annotations

import ctypes
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from ctypes import byref, c_uint32, c_uint64, c_void_p
from typing import Any, NamedTuple

import psutil

from itttrace import windows
from itttrace.layout import StacksFailure
from itttrace.monitor.stacks import spy
from itttrace.windows import Handle

INTERPRETER = re.compile(r"python\d\d+t?(_d)?\.dll", re.IGNORECASE)
MOST_MODULES = 1024
LONGEST_NAME = 260
STILL_ACTIVE = 259
THREAD_QUERY_LIMITED = 0x800
TICK_NS = 100
TICKS_UNTIL_1970 = 116_444_736 * 10**9  # from 1601
HIDDEN_CONSOLE = 0x08000000  # CREATE_NO_WINDOW
DELETE_ON_CLOSE = 0x40  # O_TEMPORARY, which every opener of such a file must give
INTERRUPTED = "Control-C pressed"

# py-spy writes its samples on Ctrl+Break, and only a process of the same console can send that.
# Ctrl+C may be turned off by inheritance, but is all that Wine has.
SEND_BREAK = """\
import ctypes, sys
kernel = ctypes.WinDLL("kernel32")
kernel.FreeConsole()
if kernel.AttachConsole(int(sys.argv[1])):
    kernel.GenerateConsoleCtrlEvent(1, 0) or kernel.GenerateConsoleCtrlEvent(0, 0)
"""


class _Times(NamedTuple):
    """Of a process or a thread, in ticks."""

    created: int
    ended: int
    system: int
    user: int

    @property
    def cpu_ns(self) -> int:
        return (self.system + self.user) * TICK_NS


def image(pid: int) -> bytes | None:
    """Something that changes when another process gets that id. None once it has ended."""
    kernel = windows.library("kernel32")
    with suppress(OSError):
        process = windows.process(pid, windows.QUERY_LIMITED)
        if _is_running(kernel.GetExitCodeProcess, process):
            return b"%d" % _times(kernel.GetProcessTimes, process).created
    return None


def is_python(pid: int) -> bool:
    """A virtual environment's python.exe is none: it starts the interpreter as its child."""
    try:
        return any(map(INTERPRETER.fullmatch, _module_names(pid)))
    except PermissionError:  # py-spy will be refused too, which is worth a notice for a Python
        return _is_named_python(pid)
    except OSError:
        return False


def thread_ids(pid: int) -> list[int]:
    """The oldest first."""
    kernel = windows.library("kernel32")
    try:
        running = (each for each in _threads(pid) if _is_running(kernel.GetExitCodeThread, each))
        return [kernel.GetThreadId(thread) for thread in running]
    except OSError:
        return []


def main_thread_id(pid: int) -> int | None:
    return next(iter(thread_ids(pid)), None)


def thread_cpu_ns(pid: int, tid: int) -> int | None:
    kernel = windows.library("kernel32")
    try:
        thread = windows.opened(kernel.OpenThread, THREAD_QUERY_LIMITED, False, tid)
        # A thread that sleeps is often charged nothing at all, but 0 stands for unknown.
        return _times(kernel.GetThreadTimes, thread).cpu_ns or 1
    except OSError:
        return None


def _is_named_python(pid: int) -> bool:
    try:
        return psutil.Process(pid).name().lower().startswith("python")
    except (psutil.Error, OSError):
        return False


def _module_names(pid: int) -> Iterator[str]:
    kernel = windows.library("kernel32")
    process = windows.process(pid, windows.QUERY | windows.READ_MEMORY)
    modules = (c_void_p * MOST_MODULES)()
    kernel.K32EnumProcessModules(process, modules, ctypes.sizeof(modules), byref(c_uint32()))
    name = ctypes.create_unicode_buffer(LONGEST_NAME)
    for module in filter(None, modules):
        if kernel.K32GetModuleBaseNameW(process, c_void_p(module), name, LONGEST_NAME):
            yield name.value


def _threads(pid: int) -> Iterator[Handle]:
    get_next = windows.library("ntdll").NtGetNextThread
    process = windows.process(pid, windows.QUERY)
    previous = Handle()
    while not get_next(process, previous, THREAD_QUERY_LIMITED, 0, 0, byref(thread := Handle())):
        yield thread
        previous = thread


def _is_running(get_exit_code: Any, handle: Handle) -> bool:
    code = c_uint32()
    get_exit_code(handle, byref(code))
    return code.value == STILL_ACTIVE


def _times(get_times: Any, handle: Handle) -> _Times:
    ticks = [c_uint64() for _ in _Times._fields]
    if not get_times(handle, *map(byref, ticks)):
        raise windows.last_error()
    return _Times(*(each.value for each in ticks))


class Spy(spy.Spy):
    """It has a console of its own, so that what stops it cannot reach the program."""

    _sender: subprocess.Popen[bytes] | None = None

    def _start(self, command: list[str]) -> subprocess.Popen[bytes]:
        # Windows deletes both however we end.
        self._output = tempfile.NamedTemporaryFile(prefix="itttrace-")  # noqa: SIM115
        with tempfile.NamedTemporaryFile(prefix="itttrace-") as log:
            # Opened again, for a position of its own.
            self._log = open(os.open(log.name, DELETE_ON_CLOSE), "rb", buffering=0)  # noqa: SIM115
            process = subprocess.Popen(
                [*command, f"--output={self._output.name}"],
                env=os.environ | spy.ENVIRONMENT,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                creationflags=HIDDEN_CONSOLE,
            )
        windows.end_with_us(process.pid)
        return process

    def has_ended(self) -> bool:
        if self._process.poll() is None:
            return False
        self.cpu_ns = self.cpu_so_far_ns()
        return True

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def counts(self) -> tuple[int, int]:
        """Under Wine it does not notice the end of its process, and fails from then on."""
        stacks, errors = super().counts()
        has_missed_end = INTERRUPTED in self._log_end() and image(self._target) is None
        return stacks, 0 if has_missed_end else errors

    def close(self) -> None:
        super().close()
        if self._sender:  # before py-spy's id can go to another process
            self._sender.wait()

    def cpu_so_far_ns(self) -> int:
        try:
            process = windows.process(self._process.pid, windows.QUERY_LIMITED)
            return _times(windows.library("kernel32").GetProcessTimes, process).cpu_ns
        except OSError:
            return self.cpu_ns

    def resident_bytes(self) -> int:
        try:
            return psutil.Process(self._process.pid).memory_info().rss
        except (psutil.Error, OSError):
            return 0

    def _interrupt(self) -> None:
        self._sender = subprocess.Popen(
            [sys.executable, "-IS", "-c", SEND_BREAK, str(self._process.pid)],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,  # it interrupts itself too
            creationflags=HIDDEN_CONSOLE,
        )

    def _unix_ns(self) -> int:
        """Until Python 3.13, `time.time_ns` steps by 16 ms."""
        ticks = c_uint64()
        windows.library("kernel32").GetSystemTimePreciseAsFileTime(byref(ticks))
        return (ticks.value - TICKS_UNTIL_1970) * TICK_NS

    def _restriction(self) -> str:
        return StacksFailure.ON_WINDOWS

    def _read_log(self, start: int) -> bytes:
        self._log.seek(start)
        return self._log.read(spy.LOG_BYTES)
