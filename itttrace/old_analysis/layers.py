"""A row for each executed layer: its time from ITT events or from the performance counters, and what it is."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from itttrace import vocabulary
from itttrace.errors import Error, Unavailable
from itttrace.old_analysis.attribution import attribution
from itttrace.old_analysis.devices import layer_devices
from itttrace.old_analysis.layer_times import layer_times
from itttrace.old_analysis.models import by_label
from itttrace.old_analysis.selection import by_model, in_window, matcher
from itttrace.old_analysis.shapes import call_shapes
from itttrace.old_analysis.spans import require_spans
from itttrace.trace import Trace, once
from itttrace.trace.facts import Model, RuntimeLayer

TIMES = ["count", "total_ns", "self_ns", "first_ns", "p50_ns", "p99_ns"]
SPLITS, GROUPS = ("shape", "phase"), ("type", "module", "submodule", "precision", "kernel", "device")
SUMMED = ("flops", "iops", "weight_bytes", "input_bytes", "output_bytes")


def layers(
    trace: Trace,
    by: str | None = None,
    model: str | None = None,
    name: str | None = None,
    start_ns: int | None = None,
    end_ns: int | None = None,
) -> pd.DataFrame:
    """`by` is a split, a group, or both, as in "phase,type". The window picks inferences by their start."""
    from itttrace.old_analysis.cost import with_cost, with_rates

    if not any(facts.counters for facts in trace.facts.models.values()):
        require_spans(trace, "layers")
    asked = by.split(",") if by else []
    splits, groups = ([word for word in asked if word in kind] for kind in (SPLITS, GROUPS))
    if len(splits) > 1 or len(splits + groups) < len(asked):
        raise Error(f"layers cannot be split by {by!r}: choose {' or '.join(SPLITS)}, and any of {', '.join(GROUPS)}")
    whole = not splits and start_ns is None and end_ns is None
    table = timings(trace) if whole else _timings(trace, splits[0] if splits else None, start_ns, end_ns)
    table = by_model(trace, table, model)
    if name is not None:
        wanted, within = matcher(name), matcher(f"*.{name}.*")
        table = table[table["layer"].map(lambda layer: wanted(layer) or within(f".{module_path(layer)}.")).astype(bool)]
    table = with_cost(trace, table.reset_index(drop=True), start_ns, end_ns)
    notes = table.attrs.get("notes", [])
    if (table["source"] == "counters").any():
        notes = [*notes, "Times from OpenVINO's counters are running means in whole microseconds: they have no spread."]
    if groups:
        table = grouped(table, [*splits, *groups])
        table = with_rates(table, table["mean_ns"])
    several = ["model"] * (table["model"].nunique() > 1)
    figures = (
        ["layers", "mean_ns"]
        if groups
        else ["layer", "type", "kernel", "count", "p50_ns" if table["p50_ns"].notna().any() else "mean_ns"]
    )
    table.attrs = {"notes": notes, "brief": [*several, *splits, *groups, *figures, "total_ns", "share", "gflops_per_s"]}
    return table


def timings(trace: Trace) -> pd.DataFrame:
    """The table without its cost columns, largest first."""
    return _whole(trace).copy()


def grouped(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """A row for each model and value of the keys. Its time is the self time of its layers, so the rows add up."""
    paths = table["layer"].map(module_path)
    blocks = paths.map(lambda path: re.sub(r"(\*\.[^.]+)\..*", r"\1", path))  # layers.*.mlp of layers.*.mlp.up_proj
    table = table.assign(module=blocks, submodule=paths, total_ns=table["self_ns"])
    groups = table.groupby(["model", *keys], sort=False)
    sums = groups[["total_ns", "self_ns", "share", *(name for name in SUMMED if name in table)]].sum(min_count=1)
    sums.insert(0, "layers", groups.size())
    sums.insert(1, "count", groups["count"].median().round().astype("Int64"))
    sums.insert(4, "mean_ns", (sums["total_ns"] / sums["count"].fillna(1)).round().astype("Int64"))
    return sums.reset_index().sort_values("self_ns", ascending=False, kind="stable", ignore_index=True)


def module_path(layer: str) -> str:
    """The module that an exporter wrote into a layer's name, with `*` for its place in a list: layers.*.self_attn.

    PyTorch writes "__module.model.layers.3.mlp/aten::mul/Multiply", and ONNX "/encoder/layer.3/output/dense/MatMul".
    """
    parts = layer.removeprefix("__module.").strip("/").split("/")
    path = parts[0] if layer.startswith("__module.") else ".".join(part for part in parts[:-1] if "::" not in part)
    return re.sub(r"(?<![^.])\d+(?![^.])", "*", path)


@once
def _whole(trace: Trace) -> pd.DataFrame:
    return _timings(trace, None, None, None)


def _timings(trace: Trace, split: str | None, start_ns: int | None, end_ns: int | None) -> pd.DataFrame:
    calls = attribution(trace).calls
    if split is None and start_ns is None and end_ns is None:
        events = layer_times(trace)
        counted = _counted(trace, events)
        events = events[events["named"] | ~events["model"].isin(counted["model"])]
    else:
        values = (
            pd.Series(0, calls.index) if split is None else call_shapes(trace) if split == "shape" else calls["phase"]
        )
        group, names = pd.factorize(values)
        events = layer_times(trace, np.where(in_window(calls["start"], start_ns, end_ns), group, -1))
        events[split or "group"], counted = np.asarray(names, object)[events["group"]], _counted(trace, events)
        if len(counted) and not events["named"].any():
            raise Unavailable("these layer times are the counters' means over the whole run, and cannot be split")
        counted = counted[:0]
    table = pd.concat([events.assign(source="itt", kernel=""), counted], ignore_index=True)
    models = by_label(trace)
    devices = {label: layer_devices(models[label]) for label in table["model"].unique()}
    rows = zip(table["model"], table["layer"], table["type"], table["kernel"], table["source"], strict=True)
    facts = [_describe(models[model], devices[model], *rest) for model, *rest in rows]
    described = pd.DataFrame(facts, columns=["type", "kernel", "precision", "device", "fused"], dtype=str)
    table = table[["model", *([split] if split else []), "layer"]].join(described).join(table[[*TIMES, "source"]])
    table = table.astype({"model": str, "layer": str, "source": str, **dict.fromkeys(TIMES, "Int64")})
    table.insert(table.shape[1] - 1, "mean_ns", (table["total_ns"] / table["count"].fillna(1)).round().astype("Int64"))
    table.insert(table.shape[1] - 1, "share", table["self_ns"].astype(float) / (table["self_ns"].sum() or np.nan))
    return table.sort_values("self_ns", ascending=False, kind="stable", ignore_index=True)


def _counted(trace: Trace, events: pd.DataFrame) -> pd.DataFrame:
    """The layers that only the counters have timed."""
    found = attribution(trace)
    counts = found.calls["model"][~found.calls["failed"] & ~found.calls["truncated"]].value_counts()
    named = events[events["named"]]
    known = set(zip(named["model"], named["layer"], strict=True))
    rows = []
    for label, model in found.models.items():
        count = counts.get(label) or model.counted
        for layer in model.counters:
            if (label, layer.name) not in known and layer.type not in vocabulary.NOT_LAYERS:
                total_ns = layer.mean_ns * (count or 1)
                rows.append((label, layer.name, layer.type, layer.kernel, count, total_ns, total_ns, layer.first_ns))
    table = pd.DataFrame(rows, columns=["model", "layer", "type", "kernel", *TIMES[:4]])
    return table.astype(dict.fromkeys(TIMES[:4], "Int64")).assign(source="counters")


def _describe(model: Model, devices: dict[str, str], name: str, kind: str, kernel: str, source: str) -> tuple[str, ...]:
    node = model.runtime.get(name, RuntimeLayer(name, kind))
    only = model.execution_devices[0].strip("()") if len(model.execution_devices) == 1 else ""
    device = devices.get(name) or ("CPU" if source == "itt" and not only.startswith("CPU") else only)
    return node.type, kernel or node.kernel, node.precision, device, ",".join(node.fused)
