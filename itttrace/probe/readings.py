"""Counters that hold one call's times and not means, and so are read after each call.

An NPU's are always so. A GPU's are if its model came from a blob that was built without them.
"""

from __future__ import annotations

import os
from functools import cache
from typing import Any

from . import counters, files, itt, journal, start_times, watch
from .compiled import Compiled
from .errors import pass_on

FORMAT_VARIABLE = "NPU_PRINT_PROFILING"
FILE_VARIABLE = "NPU_PROFILING_OUTPUT_FILE"
ENGINES_WANTED = counters.ASKED and os.environ.get("ITTTRACE_DETAIL") == "kernels"

_scratch = ""  # where the NPU writes its profile whenever its counters are read


def ask_for_npu_profiles() -> None:
    """Unless the user has, which a parent's probe is not."""
    global _scratch
    is_parents = os.environ.get(FILE_VARIABLE, "").startswith(journal.FOLDER)
    is_users = not is_parents and (FORMAT_VARIABLE in os.environ or FILE_VARIABLE in os.environ)
    if ENGINES_WANTED and not is_users and files.is_stored(journal.FOLDER):
        _scratch = journal.path(f"{journal.token}.npu.tmp")
        os.putenv(FILE_VARIABLE, _scratch)
        os.putenv(FORMAT_VARIABLE, "JSON")


def take(model: Compiled, request: Any, tid: int, time_ns: int) -> None:
    """Of the call that has just ended, which the thread `tid` had begun by `time_ns`."""
    executed = counters.executed(request)
    if any(row.node_type in counters.WHOLE_CALL_TYPES for row in executed):
        model.reads_each_call = False
        journal.write("model", key=model.key, no_layers="npu_profiling_type")
        return
    rows = counters.of_one_call(executed)
    if _collector_times_kernels():
        model.needs_means = any(row.exec_type == counters.HOST_KERNEL for row in executed)
        rows = [
            row for row in rows if row.exec_type in (*counters.NPU_ENGINES, counters.HOST_KERNEL)
        ]
    if not rows:
        # Under AUTO this call may have run on the CPU, though the next will not.
        is_undecided = model.chooses_device and not model.is_on_cpu()
        model.reads_each_call = is_undecided and not counters.has_gpu_kernels(executed)
        return
    journal.write(
        "reading",
        tid=tid,
        time_ns=time_ns,
        layers=_layer_list(model, rows),
        durations_us=[counters.time_us(row) for row in rows],
        starts_us=start_times.of(rows),
        profile=_keep_profile(model),
    )


def _layer_list(model: Compiled, rows: list[Any]) -> str:
    """The id of a fact that names them, which many readings share."""
    layers = tuple(map(counters.identity, rows))
    if layers not in model.layer_lists:
        model.layer_lists[layers] = journal.new_id()
        journal.write("layer_list", id=model.layer_lists[layers], model=model.key, layers=layers)
    return model.layer_lists[layers]


def _keep_profile(model: Compiled) -> str | None:
    """Each takes the place of the model's last."""
    if not _scratch:
        return None
    name = f"{model.key}.npu.json"
    try:
        os.replace(_scratch, journal.path(name))
    except OSError as error:  # this was a GPU, or a driver that writes none
        pass_on(error)
        return None
    return name


def _collector_times_kernels() -> bool:
    return watch.AVAILABLE and bool(_has_timed_kernels()())


@cache
def _has_timed_kernels() -> Any:
    import ctypes

    function = ctypes.PyDLL(itt.COLLECTOR).itttrace_has_timed_kernels
    function.restype = ctypes.c_bool
    return function
