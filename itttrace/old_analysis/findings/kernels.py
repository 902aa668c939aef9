"""Rules about what the layers are and how they ran."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

from itttrace import units
from itttrace.errors import Unavailable
from itttrace.graph import bits
from itttrace.old_analysis.devices import is_fallback, model_device, preferred
from itttrace.old_analysis.findings.finding import Finding, matters
from itttrace.old_analysis.layers import timings
from itttrace.old_analysis.models import by_label
from itttrace.old_analysis.placement import placement
from itttrace.old_analysis.steady import has_inferences, steady_calls
from itttrace.trace import Trace, once

# Of a model's time in layers.
REORDER_SHARE = 0.15
REFERENCE_SHARE = 0.1
PRECISION_SHARE = 0.1


def reorders(trace: Trace) -> Iterator[Finding]:
    layers = _layers(trace)
    moving = layers[layers["type"].str.lower().isin(("reorder", "convert"))]
    for model, own in _weighty(trace, moving, REORDER_SHARE):
        yield _about(
            model,
            own,
            "only changed the layout or the element type of data",
            "Each lies between layers that want different layouts or precisions: see its neighbours in --table ops. "
            "Give the model its inputs in its own type and layout, and replace or quantize the operation that breaks "
            "the chain.",
        )


def reference_kernels(trace: Trace) -> Iterator[Finding]:
    layers = _layers(trace)
    for model, own in _weighty(trace, layers[layers["reference"].fillna(False)], REFERENCE_SHARE):
        yield _about(
            model,
            own,
            f"ran a reference kernel instead of an optimised one: {_listed(own['type'])}",
            "Try a newer OpenVINO, static shapes or another precision for these operations, or express them through "
            "others that have optimised kernels. --table placement lists them.",
        )


def device_fallback(trace: Trace) -> Iterator[Finding]:
    """However little time it takes, since it is not what was asked for."""
    for label, model in by_label(trace).items():
        used = (model_device(model), *model.placement.values())
        if not (elsewhere := sorted({device for device in used if is_fallback(model, device)})):
            continue
        moved = f"ran on {', '.join(elsewhere)}, though {preferred(model)} comes first in {model.device}"
        advice = (
            f"Compile for {preferred(model)} alone to see why it refuses: a missing driver, a dynamic shape or an "
            "operation that it lacks. Each crossing between devices also copies data."
        )
        layers = _layers(trace) if label in set(timings(trace)["model"]) else None
        if layers is not None and len(own := layers[(layers["model"] == label) & layers["fallback"].fillna(False)]):
            yield _about(label, own, moved, advice)
        elif is_fallback(model, used[0]):
            calls = steady_calls(trace) if has_inferences(trace) else None
            time_ns = None if calls is None else calls["duration_ns"][calls["model"] == label].sum() or None
            yield Finding(label, time_ns, f"The whole model {moved}.", advice)
        else:
            yield Finding(label, None, f"Some operations {moved}.", advice)


def precision_fallback(trace: Trace) -> Iterator[Finding]:
    """Only towards more bits: a device that runs an f32 model in bf16 or f16 is doing it a favour."""
    layers = _layers(trace).dropna(subset=["model_precision", "precision"])
    hints = {label: model.settings.get("INFERENCE_PRECISION_HINT") for label, model in by_label(trace).items()}
    hinted = layers["model"].map(hints)
    wanted = hinted.where(
        hinted.isin(("bf16", "f16")) & (layers["model_precision"] != "int8"), layers["model_precision"]
    )
    wider = layers.assign(wanted=wanted)[layers["precision"].map(bits).astype(int) > wanted.map(bits).astype(int)]
    for model, own in _weighty(trace, wider, PRECISION_SHARE):
        yield _about(
            model,
            own,
            f"ran in {_listed(own['precision'])} instead of {_listed(own['wanted'])}",
            "The device has no integer kernel for this form of quantization, so the model pays for the conversions "
            "and gains nothing. Quantize it statically, with NNCF, or use the floating-point model."
            if (own["wanted"] == "int8").any()
            else "The device lacks these kernels in that precision. Check OPTIMIZATION_CAPABILITIES, and set "
            "INFERENCE_PRECISION_HINT to a precision that it lists.",
        )


@once
def _layers(trace: Trace) -> pd.DataFrame:
    """`placement`, with times that go by each layer's median run: being descheduled once makes no finding."""
    timed = timings(trace)
    if timed.empty:
        raise Unavailable("no layer was timed")
    usual = (timed["p50_ns"] * timed["count"]).astype(float) / timed["total_ns"].astype(float)
    timed["time_ns"] = timed["self_ns"].astype(float) * usual.fillna(1).clip(upper=1)
    timed = timed.groupby(["model", "layer"], as_index=False)[["time_ns"]].sum()
    layers = placement(trace).drop_duplicates(["model", "layer"]).merge(timed, on=["model", "layer"])
    layers["share"] = (layers["time_ns"] / layers.groupby("model")["time_ns"].transform("sum")).fillna(0)
    return layers.fillna({"type": ""}).sort_values("time_ns", ascending=False)


def _weighty(trace: Trace, layers: pd.DataFrame, share: float) -> Iterator[tuple[str, pd.DataFrame]]:
    for model, own in layers.groupby("model"):
        if own["share"].sum() >= share and matters(trace, own["time_ns"].sum()):
            yield str(model), own


def _about(model: str, layers: pd.DataFrame, deed: str, advice: str) -> Finding:
    some = f"{units.plural(len(layers), 'layer')}, with {units.percent(layers['share'].sum())} of the time in layers,"
    return Finding(model, layers["time_ns"].sum(), f"{some} {deed}.", advice, layers["layer"].iloc[0])


def _listed(values: pd.Series[str]) -> str:
    kinds = values.unique()
    return ", ".join(kinds[:3]) + " and others" * (len(kinds) > 3)
