"""Rules about the time between calls, and inside a call but in none of its layers."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from itttrace import units
from itttrace.errors import Unavailable
from itttrace.old_analysis.attribution import UNKNOWN, attribution
from itttrace.old_analysis.findings.finding import MIN_CALLS, Finding, matters
from itttrace.old_analysis.intervals import Intervals
from itttrace.old_analysis.models import by_label
from itttrace.old_analysis.outline import OWN, SETUP
from itttrace.old_analysis.steady import steady_calls
from itttrace.trace import Trace

MIN_BETWEEN_NS = 20_000_000
UNDISTURBED = 0.1  # a quantile: on a busy machine, the wait for a core also falls outside the layers
OUTSIDE_SHARE = 0.3
FIXED_COST_NS = 200_000  # any call may spend this much outside its layers, whatever its data
MIN_FIXED_COST_NS = 500_000_000  # in all, before that is worth a word
NEW_SHAPE_FACTOR = 1.25  # for three new shapes in four
MIN_NEW_SHAPES = 3


def python_overhead(trace: Trace) -> Iterator[Finding]:
    found = attribution(trace)
    for pid, calls in steady_calls(trace).groupby("pid"):
        start, end = calls["start_ns"].min(), (calls["start_ns"] + calls["duration_ns"]).max()
        every = found.calls[found.calls["pid"] == pid]
        if len(calls) < MIN_CALLS or ((every["end"] == UNKNOWN) & ~every["failed"]).sum() > len(calls):
            continue
        others = found.others[(found.others["pid"] == pid) & found.others["action"].isin((*SETUP, *OWN))]
        busy = Intervals.covering(every["submit"], every["end"]).union(
            Intervals.covering(others["start"], others["end"]), Intervals.covering(*np.reshape(trace.paused, (-1, 2)).T)
        )
        gaps = busy.start[1:].clip(start, end) - busy.end[:-1].clip(start, end)
        # The longest gap is left out: one pause, as for loading a data set, is not the loop's habit.
        between_ns = int(gaps.sum() - gaps.max(initial=0))
        inside_ns = Intervals.covering(calls["start_ns"], calls["start_ns"] + calls["duration_ns"]).length(end)
        if between_ns > max(inside_ns, MIN_BETWEEN_NS) and matters(trace, between_ns):
            yield Finding(
                str(calls.groupby("model")["duration_ns"].sum().idxmax()),
                between_ns,
                f"The program spent {units.duration(between_ns)} between {len(calls):,} steady inferences, "
                f"{between_ns / max(inside_ns, 1):.1f}× the {units.duration(inside_ns)} inside them.",
                "Unless it is waiting for input, a faster model gains little. Mark the code around the call with "
                "ittapi.task to see which part is slow, move resizing and scaling into the model with "
                "PrePostProcessor, or overlap the two with AsyncInferQueue.",
            )


def outside_layers(trace: Trace) -> Iterator[Finding]:
    calls = _with_outside(trace)
    if len(calls) and calls["outside_ns"].isna().all():
        raise Unavailable("no layer was timed")
    for model, own in calls[~calls["new_shape"] & calls["outside_ns"].notna()].groupby("model"):
        each_ns, call_ns = np.quantile(own[["outside_ns", "duration_ns"]], UNDISTURBED, axis=0).tolist()
        share, total_ns = each_ns / max(call_ns, 1), each_ns * len(own)
        copying = each_ns > FIXED_COST_NS
        enough = len(own) >= MIN_CALLS and (copying or total_ns >= MIN_FIXED_COST_NS)
        if enough and share >= OUTSIDE_SHARE and matters(trace, total_ns):
            yield Finding(
                str(model),
                total_ns,
                f"{share:.0%} of a call, {units.duration(each_ns)}, is outside any layer.",
                "That is mostly the copying of inputs and outputs. Pass C-contiguous arrays of the model's own "
                "element type with share_inputs=True, or fill the request's tensors in place, and use "
                "share_outputs=True."
                if copying
                else "The model is so small that the fixed cost of a call shows. Put several inputs in one batch.",
            )


def new_shapes(trace: Trace) -> Iterator[Finding]:
    for model, calls in _with_outside(trace).groupby("model"):
        new = calls[calls["new_shape"]]
        known_ns = new["shape"].map(calls[~calls["new_shape"]].groupby("shape")["duration_ns"].median()).astype(float)
        # A shape that never came again has no later call to go by. But the CPU prepares for it outside the layers.
        preparing_ns = new["outside_ns"] - np.nan_to_num(calls["outside_ns"][~calls["new_shape"]].dropna().median())
        usual_ns = known_ns.fillna(new["duration_ns"] - preparing_ns).dropna()
        if len(usual_ns) < MIN_NEW_SHAPES:
            continue
        first_ns = new["duration_ns"][usual_ns.index]
        factors, extra_ns = first_ns / usual_ns, (first_ns - usual_ns).sum()
        if factors.quantile(0.25) >= NEW_SHAPE_FACTOR and matters(trace, extra_ns):
            basis = "a later one with that shape" if 2 * known_ns.count() > len(usual_ns) else "its layers alone"
            yield Finding(
                str(model),
                extra_ns,
                f"{len(new):,} of {len(calls):,} steady calls brought a new input shape. "
                f"Such a call typically took {factors.median():.1f}× as long as {basis}.",
                "Kernels are chosen and memory is laid out anew for each shape. Pad the inputs to a few sizes and "
                "warm each up, or reshape the model to a static shape before compiling it.",
            )


def _with_outside(trace: Trace) -> pd.DataFrame:
    """Where only the counters time a model's layers, their means stand for every call."""
    calls = steady_calls(trace)
    means = {label: sum(layer.mean_ns for layer in model.counters) or None for label, model in by_label(trace).items()}
    alike = calls.groupby("model")["shape"].transform("nunique") == 1
    layers_ns = calls["layers_ns"].astype(float).fillna(calls["model"].map(means).astype(float).where(alike))
    return calls.assign(outside_ns=(calls["duration_ns"] - layers_ns).clip(lower=0))
