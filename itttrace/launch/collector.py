"""The built-in collector: where it is, and what the environment tells it."""

from __future__ import annotations

import os

import itttrace
from itttrace import vocabulary

FILE = "libitttrace.so"


def library() -> str | None:
    # An editable install has two folders: the sources, and what was built from them.
    return next((path for folder in itttrace.__path__ if os.path.exists(path := os.path.join(folder, FILE))), None)


def environment(events: str, detail: str) -> dict[str, str]:
    """What makes a program record into the folder `events`. native/labels.h explains the roles of domains."""
    layers = (vocabulary.LAYER_TYPE_DOMAIN, vocabulary.LAYER_DOMAIN, vocabulary.TYPE_ONLY_DOMAIN)
    kernels = (*vocabulary.KERNEL_DOMAINS, *vocabulary.TBB_DOMAINS, vocabulary.GPU_ENQUEUE_DOMAIN)
    return {
        "INTEL_LIBITTNOTIFY64": library() or "",
        "ITTTRACE_EVENTS": events,
        "ITTTRACE_DROP": ",".join({"stages": layers + kernels, "layers": kernels, "kernels": ()}[detail]),
        "ITTTRACE_OUTER": vocabulary.LAYER_TYPE_DOMAIN,
        "ITTTRACE_INNER": vocabulary.LAYER_DOMAIN,
        "ITTTRACE_BATCH": ",".join(vocabulary.EXECUTION_DOMAINS),
        "ITTTRACE_RENAME": ",".join(vocabulary.KERNEL_DOMAINS),
    }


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
            return round(min(float(measure(25_000)) for _ in range(4)), 1) or None
    except OSError:
        return None
    finally:
        os.environ.clear()
        os.environ.update(outer)
