"""A process's resident memory on Windows. The launcher reads it this way too."""

from __future__ import annotations

from ctypes import PyDLL, c_size_t, c_void_p, sizeof

THIS_PROCESS = c_void_p(-1)

# PROCESS_MEMORY_COUNTERS_EX2, whose first word begins with its size.
_Counters = c_size_t * 12
WHOLE = 2
PRIVATE = 10

_get_counters = PyDLL("kernel32").K32GetProcessMemoryInfo


def sizes(process: c_void_p = THIS_PROCESS) -> tuple[int, int]:
    """The bytes of its working set, and of the private part. 0 is unknown.

    Windows has told the second since its updates of September 2023.
    """
    counters = _Counters(sizeof(_Counters))
    _get_counters(process, counters, sizeof(_Counters))
    return counters[WHOLE], counters[PRIVATE]
