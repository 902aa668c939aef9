"""Which device was asked for, and which one runs each layer."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable

from itttrace import vocabulary
from itttrace.trace.facts import Model

VIRTUAL = ("AUTO", "MULTI", "BATCH")
SUBMODEL_RESULT = re.compile(r"_Result_\d+$")


def preferred(model: Model) -> str:
    """The first device in a list of priorities, as in HETERO:GPU,CPU; "" if there is no list."""
    scheme, _, members = model.device.partition(":")
    uses_all = model.settings.get("PERFORMANCE_HINT") == "CUMULATIVE_THROUGHPUT"
    has_priorities = scheme == "HETERO" or (scheme == "AUTO" and not uses_all)
    if not has_priorities:
        return ""
    members = members or model.settings.get("MULTI_DEVICE_PRIORITIES", "")
    allowed = (name for name in members.split(",") if not name.startswith("-"))
    return next(allowed, "")


def is_fallback(model: Model, device: str) -> bool | None:
    """Whether `device`, which may list several, is not the preferred one. None if it is unknown."""
    if not device:
        return None
    wanted = preferred(model)
    if not wanted:
        return False
    return not any(_satisfies(used, wanted) for used in device.split(","))


def is_partly_timed(model: Model, timed_devices: Iterable[str]) -> bool:
    """Whether HETERO gave layers to a GPU or NPU, and only the CPU's have times."""
    is_offloaded = model.is_split and any(map(vocabulary.is_device, model.final_devices))
    return is_offloaded and not any(map(vocabulary.is_device, timed_devices))


def model_device(model: Model) -> str:
    """The device that runs all of a model, or "" if it is split or unknown."""
    # While the real device compiles, AUTO reports the CPU in brackets.
    devices = [name.strip("()") for name in model.execution_devices]
    if model.is_split and len(devices) != 1:
        return ""
    if devices:
        return ",".join(devices)
    return "" if model.device.startswith(VIRTUAL) else model.device


def layer_devices(model: Model) -> dict[str, str]:
    """By the name of each layer of the runtime graph, which itself does not say."""
    if whole := model_device(model):
        return dict.fromkeys(model.runtime, whole)
    found = {}
    for name, layer in model.runtime.items():
        placed = [op for op in (name, *layer.fused) if op in model.placement]
        if placed:
            votes = Counter(model.placement[op] for op in placed)
            found[name] = max(votes, key=votes.__getitem__)

    # A layer that the runtime inserted is with the one that it feeds, unless it prepares the result
    # of a submodel. Then it is with the one that feeds it.
    edges = [(source, name) for name, layer in model.runtime.items() for source in layer.inputs]
    for source, reader in reversed(edges):
        if reader in found and not SUBMODEL_RESULT.search(source):
            found.setdefault(source, found[reader])
    for source, reader in edges:
        if source in found:
            found.setdefault(reader, found[source])
    return found


def _satisfies(used: str, wanted: str) -> bool:
    """GPU.1 will do for GPU, and GPU is the same as GPU.0."""
    if "." not in wanted:
        return used.partition(".")[0] == wanted
    return used.removesuffix(".0") == wanted.removesuffix(".0")
