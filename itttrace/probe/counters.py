"""OpenVINO's performance counters, for releases and devices whose ITT events time no layers."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import Any

from . import hook, native, watch
from .compiled import EVENTS_SUFFICE, Compiled
from .errors import pass_on

SETTING = "PERF_COUNT"
ASKED = os.environ.get("ITTTRACE_PERF_COUNTERS") == "1"
HETERO_PREFIX = re.compile(r"^subgraph\d+: ")


def wanted(core: Any, device: str, config: dict[str, Any]) -> bool:
    """Whether to turn the counters on.

    On a GPU or NPU that changes the compiled model, so the user must ask.
    """
    if not watch.LAYERS or SETTING in config:
        return False
    if ASKED:
        return True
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


def read(requests: Iterable[Any]) -> list[tuple[str, str, str, int]]:
    """Name, type, kernel and mean nanoseconds of each executed layer.

    Each stream keeps means of its own.
    """
    times: dict[tuple[str, str, str], list[float]] = {}
    for request in requests:
        try:
            layers = native.Request.profiling_info(request)
        except RuntimeError as error:  # busy, or never ran
            pass_on(error)
            continue
        for layer in layers:
            if layer.status.name == "EXECUTED":
                name = HETERO_PREFIX.sub("", layer.node_name)
                key = name, layer.node_type, layer.exec_type
                # real_time is the kernel's; on a GPU, cpu_time is the enqueue.
                times.setdefault(key, []).append(layer.real_time.total_seconds())
    return [(*key, round(1e9 * sum(seconds) / len(seconds))) for key, seconds in times.items()]
