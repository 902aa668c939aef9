"""The start times of OpenVINO's counters, which its Python API does not expose.

This leans on the layout of pybind11's objects and of ov::ProfilingInfo. So the operating system
does the reading, which cannot crash, and the fields that Python does expose must read back right.
"""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Sequence
from struct import Struct
from typing import Any

from . import native

FIRST_RELEASE = (2026, 5)  # that is known to have the field; before it, other memory lies there
INSTANCE = Struct("16xQ")  # Python's header, and the address of the C++ object
INFO = Struct("8xqq96xq")  # status; real_time and cpu_time; three strings; start_time


def of(counters: Sequence[Any]) -> list[int] | None:
    """In microseconds on the device's clock. None if they cannot be had."""
    if native.RELEASE < FIRST_RELEASE:
        return None
    starts = []
    for counter in counters:
        instance = _read(id(counter), INSTANCE)
        info = _read(instance[0], INFO) if instance else None
        exposed = microseconds(counter.real_time), microseconds(counter.cpu_time)
        if info is None or info[:2] != exposed:
            return None
        starts.append(info[2])
    return starts if any(starts) else None  # 0 is unknown


def microseconds(time: Any) -> int:
    return round(float(time.total_seconds()) * 1e6)


def _read(address: int, layout: Struct) -> tuple[int, ...] | None:
    buffer = ctypes.create_string_buffer(layout.size)
    return layout.unpack(buffer.raw) if _copy(address, buffer) else None


if sys.platform == "win32":
    _kernel32 = ctypes.PyDLL("kernel32")
    THIS_PROCESS = ctypes.c_void_p(-1)

    def _copy(address: int, buffer: ctypes.Array[ctypes.c_char]) -> bool:
        size = ctypes.c_size_t(len(buffer))
        source = ctypes.c_void_p(address)
        return bool(_kernel32.ReadProcessMemory(THIS_PROCESS, source, buffer, size, None))

else:
    from .errors import pass_on

    def _copy(address: int, buffer: ctypes.Array[ctypes.c_char]) -> bool:
        try:
            with open("/proc/self/mem", "rb", buffering=0) as memory:
                memory.seek(address)
                return memory.readinto(buffer) == len(buffer)
        except (OSError, OverflowError) as error:
            pass_on(error)
            return False
