"""Reads and writes a small file without letting go of the GIL.

Python's own functions let go of it. Among busy threads, getting it back takes 5 ms each time.
"""

from __future__ import annotations

import os
import sys
from ctypes import PyDLL, c_char
from stat import S_IREAD, S_IWRITE

SIZE = 128
FILE_NAMES = sys.getfilesystemencoding()

_Buffer = c_char * SIZE

if sys.platform == "win32":
    _library = PyDLL("ucrtbase")
    _wide_open = _library._wopen
    _read = _library._read
    _write = _library._write
    _close = _library._close

    def _open(path: str, flags: int) -> int:
        return int(_wide_open(path, flags | os.O_BINARY | os.O_NOINHERIT, S_IREAD | S_IWRITE))

else:
    _library = PyDLL(None)
    _narrow_open = _library.open
    _read = _library.read
    _write = _library.write
    _close = _library.close

    def _open(path: str, flags: int) -> int:
        name = path.encode(FILE_NAMES, "surrogateescape")
        return int(_narrow_open(name, flags | os.O_CLOEXEC, 0o666))


def read(path: str) -> bytes:
    """Its first bytes, or none if it cannot be read."""
    buffer = _Buffer()
    descriptor = _open(path, os.O_RDONLY)
    if descriptor >= 0:
        try:
            _read(descriptor, buffer, SIZE - 1)
        finally:
            _close(descriptor)
    return buffer.value


def append(path: str, content: bytes) -> None:
    """A failure, such as a full disk, is not the program's fault."""
    descriptor = _open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    if descriptor >= 0:
        try:
            _write(descriptor, content, len(content))
        finally:
            _close(descriptor)
