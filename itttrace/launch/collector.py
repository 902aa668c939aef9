"""The built-in collector: where it is, and what the environment tells it."""

from __future__ import annotations

import os

import itttrace
from itttrace import vocabulary

FILE = "libitttrace.so"

LAYER_DOMAINS = (vocabulary.LAYER_TYPE_DOMAIN, vocabulary.LAYER_DOMAIN, vocabulary.TYPE_ONLY_DOMAIN)
FINER_DOMAINS = (
    *vocabulary.KERNEL_DOMAINS,
    *vocabulary.TBB_DOMAINS,
    vocabulary.GPU_ENQUEUE_DOMAIN,
)
DROPPED = {  # at each level of detail
    "stages": LAYER_DOMAINS + FINER_DOMAINS,
    "layers": FINER_DOMAINS,
    "kernels": (),
}

# As in native/os_linux.c.
SPARE_SHARE = 1 / 16
MOST_SPARE_BYTES = 64 << 20

TIMED_SPANS = 25_000
TIMINGS = 4  # of so many spans each; the fastest counts


def library() -> str | None:
    # An editable install has two folders: the sources, and what was built from them.
    for folder in itttrace.__path__:
        path = os.path.join(folder, FILE)
        if os.path.exists(path):
            return path
    return None


def environment(events: str, detail: str) -> dict[str, str]:
    """What makes a program record into the folder `events`.

    native/labels.h explains the roles of domains.
    """
    return {
        "INTEL_LIBITTNOTIFY64": library() or "",
        "ITTTRACE_EVENTS": events,
        "ITTTRACE_DROP": ",".join(DROPPED[detail]),
        "ITTTRACE_OUTER": vocabulary.LAYER_TYPE_DOMAIN,
        "ITTTRACE_INNER": vocabulary.LAYER_DOMAIN,
        "ITTTRACE_BATCH": ",".join(vocabulary.EXECUTION_DOMAINS),
        "ITTTRACE_RENAME": ",".join(vocabulary.KERNEL_DOMAINS),
    }


def lacks_room(folder: str) -> bool:
    """Whether the disk is too full for the collector, which leaves some of it to the program."""
    if not hasattr(os, "statvfs"):
        return False
    try:
        disk = os.statvfs(folder)
    except OSError:
        return False
    spare_bytes = min(disk.f_blocks * disk.f_frsize * SPARE_SHARE, MOST_SPARE_BYTES)
    return disk.f_bavail * disk.f_frsize < spare_bytes


def span_cost_ns(scratch_parent: str) -> float | None:
    """Time the collector in this process, on the file system of the result."""
    import ctypes
    import tempfile

    outer = os.environ.copy()
    try:
        with tempfile.TemporaryDirectory(dir=scratch_parent) as scratch:
            os.environ["ITTTRACE_EVENTS"] = scratch
            measure = ctypes.CDLL(library()).itttrace_measure
            measure.restype = ctypes.c_double
            fastest_ns = min(float(measure(TIMED_SPANS)) for _ in range(TIMINGS))
            return round(fastest_ns, 1) or None
    except OSError:
        return None
    finally:
        os.environ.clear()
        os.environ.update(outer)
