"""Layers that did not run as asked: on another device, with a reference kernel, or in another precision."""

from __future__ import annotations

import re
from collections import Counter
from contextlib import suppress
from typing import Any

import pandas as pd

from itttrace import units
from itttrace.errors import Error, Unavailable
from itttrace.graph import is_float
from itttrace.graph.fates import COPYING, constant_layers, fates
from itttrace.graph.formulas import PRODUCTS
from itttrace.graph.layer_costs import computed_in
from itttrace.graph.weights import roles
from itttrace.old_analysis.devices import is_fallback, layer_devices, model_device, preferred
from itttrace.old_analysis.layers import timings
from itttrace.old_analysis.models import by_label
from itttrace.old_analysis.workloads import graph_of
from itttrace.trace import Trace, once
from itttrace.trace.facts import Model, RuntimeLayer
from itttrace.vocabulary import NOT_LAYERS

REFERENCE = re.compile(r"(^|_)ref(erence)?(_|$)")
# The CPU plugin labels these "ref" whatever code they run, and has no other for layers that only copy.
MISLABELLED = (
    "RNNSeq",
    "RNNCell",
    "RoPE",
    "RMS",
    "ScaledDotProductAttention",
    "PagedAttention",
    "LLMMLP",
    "QKVProjection",
)
NOTICEABLE = 0.05  # of a model's time in reference kernels; nearly every model has some
FLAGS = ("fallback", "reference", "other_precision")
COLUMNS: dict[str, Any] = {
    **dict.fromkeys(
        ("model", "layer", "type", "requested", "device", "kernel", "precision", "model_precision"), object
    ),
    **dict.fromkeys(FLAGS, "boolean"),
    "reason": object,
    "total_ns": "Int64",
    "share": float,
}


def placement(trace: Trace) -> pd.DataFrame:
    """A row for each layer, those with a `reason` first."""
    table = _layers(trace)
    if table.empty:
        raise Unavailable("the result holds no layers: record them with `itttrace run`, at the default --detail")
    table = table.assign(fine=table["reason"].isna())
    table = table.sort_values(["fine", "total_ns"], ascending=[True, False], ignore_index=True).drop(columns="fine")
    brief = ["model"] * (table["model"].nunique() > 1) + ["layer", "type", "device", "kernel", "precision", "reason"]
    notes = notices(trace) or ["No fallback, no other precision, and no noticeable time in reference kernels."]
    table.attrs = {"brief": [*brief, "total_ns", "share"], "notes": notes}
    return table


def notices(trace: Trace) -> list[str]:
    """For the summary of a run."""
    table, found = _layers(trace), []
    for label, model in by_label(trace).items():
        own = table[table["model"] == label]
        fallen, slow, changed = (own[own[flag].fillna(False)] for flag in FLAGS)
        whole = model_device(model)
        if is_fallback(model, whole):
            found.append(f"{label} ran on {whole}, though {preferred(model)} comes first in {model.device}.")
        elif len(fallen):
            found.append(f"{label}: {_some(fallen)} fell back from {preferred(model)} to {_kinds(fallen['device'])}.")
        elif elsewhere := sorted({device for device in model.placement.values() if is_fallback(model, device)}):
            found.append(f"{label}: some operations fell back from {preferred(model)} to {', '.join(elsewhere)}.")
        if len(slow) and not slow["share"].sum(min_count=1) < NOTICEABLE:
            found.append(f"{label}: {_some(slow)} ran a reference kernel: {_kinds(slow['type'])}.")
        if len(changed):
            precisions = f"{_kinds(changed['precision'])}, where the model has {_kinds(changed['model_precision'])}"
            found.append(f"{label}: {_some(changed)} ran in {precisions}.")
    return found


def _some(layers: pd.DataFrame) -> str:
    count = units.plural(len(layers), "layer")
    if layers["total_ns"].isna().all():
        return count
    return f"{count} ({units.duration(layers['total_ns'].sum())}, {units.percent(layers['share'].sum())} of its time)"


def _kinds(values: pd.Series) -> str:
    common = [value for value, _ in Counter(values.dropna()).most_common()]
    return ", ".join(common[:3]) + ", …" * (len(common) > 3)


@once
def _layers(trace: Trace) -> pd.DataFrame:
    timed, rows = timings(trace), []
    for label, model in by_label(trace).items():
        own = timed[timed["model"] == label]
        own = own[own["layer"].notna()]
        times = dict(zip(own["layer"], own["self_ns"].fillna(own["total_ns"]), strict=True))
        bare = own[["layer", "type", "kernel", "precision"]].astype(object).fillna("").itertuples(index=False)
        layers = [model.runtime.get(name) or RuntimeLayer(name, *rest) for name, *rest in bare]
        if not layers:  # compiled, but not run or not timed
            constant = constant_layers(model.runtime)
            layers = [one for one in model.runtime.values() if one.type not in NOT_LAYERS and one.name not in constant]
        by_layer, whole, written = layer_devices(model), model_device(model), _written_precisions(label, model)
        total = sum(times.values())
        for layer in layers:
            device, meant = by_layer.get(layer.name, whole), written.get(layer.name)
            precision = computed_in(layer) if meant else layer.precision
            flags = is_fallback(model, device), _is_reference(layer), _differs(precision, meant) if meant else None
            reasons = ("fallback", "reference kernel", f"not {meant}")
            reason = ", ".join(reason for reason, flag in zip(reasons, flags, strict=True) if flag)
            names = (label, layer.name, layer.type, model.device, device, layer.kernel, precision, meant)
            time = times.get(layer.name)
            share = time / total if time is not None and total else None
            rows.append((*(name or None for name in names), *flags, reason or None, time, share))
    return pd.DataFrame(rows, columns=list(COLUMNS), dtype=object).astype(COLUMNS)


def _is_reference(layer: RuntimeLayer) -> bool | None:
    if not layer.kernel:
        return None
    return bool(REFERENCE.search(layer.kernel)) and layer.type not in MISLABELLED and not COPYING.search(layer.type)


def _written_precisions(label: str, model: Model) -> dict[str, str]:
    """For each layer with a convolution or a matrix product, the precision that the model gives that."""
    with suppress(Error):
        if model.runtime:
            graph = graph_of(label, model)
            quantized = roles(graph).integer
            return {
                layer: "int8" if op in quantized else op.outputs[0].type
                for op, layers in fates(graph, model.runtime).layers.items()
                if op.type in PRODUCTS
                for layer in layers
            }
    return {}


def _differs(precision: str, written: str) -> bool | None:
    if not precision:
        return None
    return is_float(precision) if written == "int8" else precision != written
