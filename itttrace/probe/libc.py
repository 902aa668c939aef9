"""Reads and writes a small file without letting go of the GIL. For Linux.

Python's own functions let go of it. Among busy threads, getting it back takes 5 ms each time.
"""

from __future__ import annotations

import os
from ctypes import PyDLL, c_char

SIZE = 128

_library = PyDLL(None)
_open = _library.open
_read = _library.read
_write = _library.write
_close = _library.close
_Buffer = c_char * SIZE


def read(path: bytes) -> bytes:
    """Its first bytes, or none if it cannot be read."""
    buffer = _Buffer()
    descriptor = _open(path, os.O_RDONLY | os.O_CLOEXEC)
    if descriptor >= 0:
        try:
            _read(descriptor, buffer, SIZE - 1)
        finally:
            _close(descriptor)
    return buffer.value


def append(path: bytes, content: bytes) -> None:
    """To a file that exists. A failure, such as a full disk, is not the program's fault."""
    descriptor = _open(path, os.O_WRONLY | os.O_APPEND | os.O_CLOEXEC)
    if descriptor >= 0:
        try:
            _write(descriptor, content, len(content))
        finally:
            _close(descriptor)
