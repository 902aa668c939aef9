"""What the collector takes for one span. On Windows this file runs as a script, without site."""

from __future__ import annotations

import ctypes
import os
import sys

TIMED_SPANS = 25_000
TIMINGS = 4  # of so many spans each; the fastest counts


def measure_ns(library: str, folder: str) -> float | None:
    """On the file system of `folder`."""
    import subprocess
    import tempfile

    try:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            if sys.platform == "win32":  # where a file cannot be deleted while it is mapped
                command = [sys.executable, "-IS", __file__, library, scratch]
                nowhere = subprocess.DEVNULL
                cost_ns = float(subprocess.check_output(command, stdin=nowhere, stderr=nowhere))
            else:
                cost_ns = _measure_here_ns(library, scratch)
    except (OSError, subprocess.CalledProcessError):
        return None
    return round(cost_ns, 1) or None


def _measure_here_ns(library: str, events: str) -> float:
    outer = os.environ.copy()
    try:
        os.environ["ITTTRACE_EVENTS"] = events
        measure = ctypes.CDLL(library).itttrace_measure
        measure.restype = ctypes.c_double
        return min(float(measure(TIMED_SPANS)) for _ in range(TIMINGS))
    finally:
        os.environ.clear()
        os.environ.update(outer)


if __name__ == "__main__":
    print(_measure_here_ns(*sys.argv[1:]))
