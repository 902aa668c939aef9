"""OpenVINO's performance counters, for releases and devices whose ITT events time no layers."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import Any

from . import hook, native, watch
from .compiled import EVENTS_SUFFICE, Compiled
from .errors import pass_on
from .start_times import microseconds

SETTING = "PERF_COUNT"
ASKED = os.environ.get("ITTTRACE_PERF_COUNTERS") == "1"
HETERO_PREFIX = re.compile(r"^subgraph\d+: ")
PRIMITIVE = re.compile(r"\w+:")  # as in "convolution:conv1"
NPU_ENGINES = ("DPU", "Shave", "DMA")
HOST_KERNEL = "CPU"  # of a layer that the GPU plugin runs on the host
WHOLE_CALL_TYPES = ("AVG", "MIN", "MAX", "INFER_REQ")  # an NPU's, with NPU_PROFILING_TYPE=INFER


def wanted(core: Any, device: str, config: dict[str, Any], is_import: bool) -> bool:
    """Whether to turn the counters on.

    On a GPU or NPU that changes the compiled model, so the user must ask.
    """
    if not watch.LAYERS or SETTING in config:
        return False
    if ASKED:  # an NPU refuses to run a blob with counters if it was built without
        return not (is_import and any("NPU" in name for name in _candidates(core, device)))
    if EVENTS_SUFFICE and (watch.AVAILABLE or not hook.layer_callbacks):
        return False
    return all(name.startswith("CPU") for name in _candidates(core, device))


def _candidates(core: Any, device: str) -> list[str]:
    """The devices on which a model that is compiled for `device` may run."""
    mode, _, listed = device.partition(":")
    if listed:
        return listed.split(",")
    if mode in ("AUTO", "HETERO"):
        return list(native.Core.available_devices(core))
    return [mode]


def kept(model: Compiled) -> bool:
    return watch.LAYERS and not model.has_events and model.settings.get(SETTING) == "YES"


def executed(request: Any) -> list[Any]:
    try:
        rows = native.Request.profiling_info(request)
    except RuntimeError as error:  # busy, or never ran
        pass_on(error)
        return []
    return [row for row in rows if row.status.name == "EXECUTED"]


def of_one_call(rows: list[Any]) -> list[Any]:
    """Those that hold the times of the latest call, where the others hold means."""
    on_gpu = [row for row in rows if is_gpu_kernel(row.exec_type)]
    on_npu = [row for row in rows if row.exec_type in NPU_ENGINES]
    if any(row.node_type == "Parameter" or not PRIMITIVE.match(identity(row)[0]) for row in on_gpu):
        return on_npu
    return on_gpu + on_npu  # this GPU model came from a blob that was built without counters


def is_gpu_kernel(kernel: str) -> bool:
    return "__" in kernel or kernel == HOST_KERNEL


def has_gpu_kernels(rows: list[Any]) -> bool:
    return any(is_gpu_kernel(row.exec_type) for row in rows)


def identity(row: Any) -> tuple[str, str, str]:
    """Name, type and kernel."""
    return HETERO_PREFIX.sub("", row.node_name), row.node_type, row.exec_type


def time_us(row: Any) -> int:
    """On a GPU, cpu_time is the enqueue, unless the layer runs on the host."""
    return microseconds(row.cpu_time if row.exec_type == HOST_KERNEL else row.real_time)


def means(requests: Iterable[Any]) -> list[tuple[str, str, str, int]]:
    """Name, type, kernel and nanoseconds of each layer that has a mean. Each stream has its own."""
    times: dict[tuple[str, str, str], list[int]] = {}
    for request in requests:
        rows = executed(request)
        no_means = set(map(id, of_one_call(rows)))
        for row in rows:
            if id(row) not in no_means and row.node_type not in WHOLE_CALL_TYPES:
                times.setdefault(identity(row), []).append(time_us(row))
    return [(*key, round(1000 * sum(each) / len(each))) for key, each in times.items()]
