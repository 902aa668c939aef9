"""Which device was asked for, and which one runs each layer."""

from __future__ import annotations

import re
from collections import Counter

from itttrace.trace.facts import Model


def preferred(model: Model) -> str:
    """The first device in a list of priorities, as in HETERO:GPU,CPU; "" where there is none to fall back from."""
    scheme, _, members = model.device.partition(":")
    members = members or model.settings.get("MULTI_DEVICE_PRIORITIES", "")
    together = model.settings.get("PERFORMANCE_HINT") == "CUMULATIVE_THROUGHPUT"
    if scheme == "HETERO" or (scheme == "AUTO" and not together):
        return next((name for name in members.split(",") if not name.startswith("-")), "")
    return ""


def is_fallback(model: Model, device: str) -> bool | None:
    if not device:
        return None
    first = preferred(model)
    return bool(first) and not any(
        first.removesuffix(".0") in (used.removesuffix(".0"), used.partition(".")[0] if "." not in first else "")
        for used in device.split(",")
    )


def model_device(model: Model) -> str:
    """The device that runs all of a model, or "" if it is split or unknown."""
    # While the real device compiles, AUTO reports the CPU in brackets.
    devices = [name.strip("()") for name in model.execution_devices]
    if model.device.startswith("HETERO") and len(devices) != 1:
        return ""
    return ",".join(devices) or ("" if re.match("AUTO|MULTI|BATCH", model.device) else model.device)


def layer_devices(model: Model) -> dict[str, str]:
    """By the name of each layer of the runtime graph, which itself does not say."""
    if whole := model_device(model):
        return dict.fromkeys(model.runtime, whole)
    found = {}
    for name, layer in model.runtime.items():
        votes = Counter(model.placement[op] for op in (name, *layer.fused) if op in model.placement)
        if votes:
            found[name] = votes.most_common(1)[0][0]
    # A layer that the runtime inserted is with the one that it feeds, unless it prepares the result of a submodel.
    edges = [(source, name) for name, layer in model.runtime.items() for source in layer.inputs]
    backwards = [(reader, source) for source, reader in reversed(edges) if not re.search(r"_Result_\d+$", source)]
    for known, other in [*backwards, *edges]:
        if known in found:
            found.setdefault(other, found[known])
    return found
