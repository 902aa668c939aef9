"""Reading the same small file of the kernel's over and over."""

from __future__ import annotations

import os
from pathlib import Path

SIZE = 1 << 14  # bytes; none of these files is longer


class Gauge:
    """Stays open, because opening a file costs more than reading it."""

    def __init__(self, path: str | Path) -> None:
        self.path = path
        self._descriptor: int | None = None
        self._last = b""

    def read(self) -> bytes:
        if self._descriptor is not None:
            try:
                text = os.pread(self._descriptor, SIZE, 0)
                # An ordinary file, as under ITTTRACE_SYSFS, keeps its last content once it is
                # replaced or removed.
                if text != self._last or os.fstat(self._descriptor).st_nlink:
                    self._last = text
                    return text
            except OSError:  # the device or the process is gone, and may be back
                pass
            self.close()
        self._descriptor = os.open(self.path, os.O_RDONLY)
        self._last = os.read(self._descriptor, SIZE)
        return self._last

    def count(self) -> int:
        text = self.read()
        try:
            return int(text)
        except ValueError:
            raise ValueError(f"{self.path} holds no number") from None

    def close(self) -> None:
        if self._descriptor is not None:
            descriptor = self._descriptor
            self._descriptor = None
            os.close(descriptor)

    __del__ = close


def read_text(path: Path) -> str:
    """Such a file, read once. Empty if it cannot be read."""
    try:
        return Gauge(path).read().decode(errors="replace").strip()
    except OSError:
        return ""
