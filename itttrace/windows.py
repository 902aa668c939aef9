"""Windows' API, as far as several parts need it. This imports on every system."""

from __future__ import annotations

import ctypes
import sys
from ctypes import byref, c_size_t, c_uint32, c_uint64, c_void_p
from functools import cache
from typing import Any

SEARCH_SYSTEM32 = 0x800
LONGEST_PATH = 32768

# Rights to a process.
TERMINATE = 0x1
READ_MEMORY = 0x10
SET_QUOTA = 0x100
QUERY = 0x400
QUERY_LIMITED = 0x1000

EXTENDED_LIMITS = 9
SILENT_BREAKAWAY = 0x1000
KILL_ON_CLOSE = 0x2000


class Handle(c_void_p):
    """Closed when it is dropped."""

    INVALID = c_void_p(-1).value

    def __bool__(self) -> bool:
        return self.value not in (None, self.INVALID)

    def __del__(self) -> None:
        if self and not sys.is_finalizing():
            library("kernel32").CloseHandle(self)


class _JobLimits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION."""

    _fields_ = (
        ("times", c_uint64 * 2),
        ("flags", c_uint32),
        ("other_basic_limits", c_size_t * 5),
        ("io_counters", c_uint64 * 6),
        ("memory", c_size_t * 4),
    )


@cache
def library(name: str) -> Any:
    if sys.platform != "win32":
        raise OSError(f"{name}.dll is part of Windows")
    return ctypes.WinDLL(name, use_last_error=True, winmode=SEARCH_SYSTEM32)


def last_error(filename: str | None = None) -> OSError:
    if sys.platform != "win32":
        return OSError("this is not Windows")
    error = ctypes.WinError(ctypes.get_last_error())
    error.filename = filename
    return error


def opened(function: Any, *arguments: object) -> Handle:
    """Call a function that gives a handle. Raises OSError if it fails."""
    function.restype = Handle
    handle: Handle = function(*arguments)
    if not handle:
        raise last_error()
    return handle


def process(pid: int, rights: int) -> Handle:
    return opened(library("kernel32").OpenProcess, rights, False, pid)


def end_with_us(pid: int) -> None:
    """Have Windows end that process, but not its children, when this one ends in any way."""
    try:
        member = process(pid, SET_QUOTA | TERMINATE)
        library("kernel32").AssignProcessToJobObject(_job(), member)
    except OSError:  # it is over already
        return


@cache
def _job() -> Handle:
    kernel = library("kernel32")
    job = opened(kernel.CreateJobObjectW, None, None)
    limits = _JobLimits(flags=KILL_ON_CLOSE | SILENT_BREAKAWAY)
    kernel.SetInformationJobObject(job, EXTENDED_LIMITS, byref(limits), ctypes.sizeof(limits))
    return job


def short_path(path: str) -> str:
    """With the 8.3 name of each part that has one."""
    short = ctypes.create_unicode_buffer(LONGEST_PATH)
    library("kernel32").GetShortPathNameW(path, short, LONGEST_PATH)
    return short.value or path
