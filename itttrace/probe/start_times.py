"""The start times of OpenVINO's counters, which its Python API does not expose.

This leans on the layout of pybind11's objects and of ov::ProfilingInfo. So the operating system
does the reading, which cannot crash, and the fields that Python does expose must read back right.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from struct import Struct
from typing import Any

from . import native
from .errors import pass_on

FIRST_RELEASE = (2026, 5)  # that is known to have the field; before it, other memory lies there
INSTANCE = Struct("16xQ")  # Python's header, and the address of the C++ object
INFO = Struct("8xqq96xq")  # status; real_time and cpu_time; three strings; start_time


def of(counters: Sequence[Any]) -> list[int] | None:
    """In microseconds on the device's clock. None if they cannot be had."""
    if native.RELEASE < FIRST_RELEASE:
        return None
    try:
        with _own_memory() as memory:
            starts = [_start(counter, memory) for counter in counters]
    except (OSError, OverflowError, ValueError) as error:
        pass_on(error)
        return None
    return starts if any(starts) else None  # 0 is unknown


def microseconds(time: Any) -> int:
    return round(float(time.total_seconds()) * 1e6)


def _start(counter: Any, memory: Any) -> int:
    (address,) = _fields(memory, id(counter), INSTANCE)
    real_us, cpu_us, start_us = _fields(memory, address, INFO)
    if (real_us, cpu_us) != (microseconds(counter.real_time), microseconds(counter.cpu_time)):
        raise ValueError("the counters are laid out in another way")
    return start_us


def _fields(memory: Any, address: int, layout: Struct) -> tuple[int, ...]:
    memory.seek(address)
    data = memory.read(layout.size)
    if len(data) < layout.size:
        raise ValueError("no memory lies there")
    return layout.unpack(data)


if sys.platform == "win32":
    import ctypes

    _read_memory = ctypes.PyDLL("kernel32").ReadProcessMemory
    THIS_PROCESS = ctypes.c_void_p(-1)

    class _Memory:
        """Stands in for Linux's file."""

        def __enter__(self) -> _Memory:
            return self

        def __exit__(self, *_: object) -> None:
            pass

        def seek(self, address: int) -> None:
            self.address = ctypes.c_void_p(address)

        def read(self, size: int) -> bytes:
            buffer = ctypes.create_string_buffer(size)
            done = _read_memory(THIS_PROCESS, self.address, buffer, ctypes.c_size_t(size), None)
            return buffer.raw if done else b""

    def _own_memory() -> Any:
        return _Memory()

else:

    def _own_memory() -> Any:
        return open("/proc/self/mem", "rb", buffering=0)
