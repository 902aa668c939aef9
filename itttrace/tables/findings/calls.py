"""Rules about the time between calls, and inside a call but in none of its layers."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from itttrace import units, vocabulary
from itttrace.analysis import Analysis
from itttrace.analysis.calls import measures
from itttrace.analysis.layers.timings import counted_layer_ns
from itttrace.errors import Unavailable
from itttrace.tables.findings.finding import MIN_CALLS, Finding, each_model, matters
from itttrace.trace.intervals import Intervals, Window

MIN_BETWEEN_NS = 20_000_000
UNDISTURBED = 0.1  # a quantile: on a busy machine, the wait for a core also falls outside layers
OUTSIDE_SHARE = 0.3
FIXED_COST_NS = 200_000  # any call may spend this much outside its layers, whatever its data
MIN_FIXED_COST_NS = 500_000_000  # in all, before that is worth a word
NEW_SHAPE_FACTOR = 1.25
NEW_SHAPE_QUANTILE = 0.25  # so three new shapes in four must reach that factor
MIN_NEW_SHAPES = 3

OVERHEAD_ADVICE = (
    "Unless it is waiting for input, a faster model gains little. Mark the code around the call "
    "with ittapi.task to see which part is slow, move resizing and scaling into the model with "
    "PrePostProcessor, or overlap the two with AsyncInferQueue."
)
COPYING_ADVICE = (
    "That is mostly the copying of inputs and outputs. Pass C-contiguous arrays of the model's own "
    "element type with share_inputs=True, or fill the request's tensors in place, and use "
    "share_outputs=True."
)
FIXED_COST_ADVICE = (
    "The model is so small that the fixed cost of a call shows. Put several inputs in one batch."
)
NEW_SHAPES_ADVICE = (
    "Kernels are chosen and memory is laid out anew for each shape. Pad the inputs to a few sizes "
    "and warm each up, or reshape the model to a static shape before compiling it."
)


def python_overhead(analysis: Analysis) -> Iterator[Finding]:
    for pid, steady in analysis.steady_calls.groupby("pid"):
        every = analysis.calls[analysis.calls["pid"] == pid]
        untimed = every[~every["timed"] & ~every["failed"]]  # whose runs would pass for gaps
        if len(steady) < MIN_CALLS or len(untimed) > len(steady):
            continue
        loop = Window(steady["start_ns"].min(), steady["end_ns"].max())
        between_ns = _habitual_gaps_ns(_accounted_for(analysis, every), loop)
        inside_ns = Intervals.of_rows(steady).length()
        if between_ns > max(inside_ns, MIN_BETWEEN_NS) and matters(analysis, between_ns):
            evidence = (
                f"The program spent {units.duration(between_ns)} "
                f"between {len(steady):,} steady inferences, "
                f"{between_ns / max(inside_ns, 1):.1f}× "
                f"the {units.duration(inside_ns)} inside them."
            )
            main_model = measures.busiest_first(steady)[0]
            yield Finding(main_model, between_ns, evidence, OVERHEAD_ADVICE)


def _accounted_for(analysis: Analysis, calls: pd.DataFrame) -> Intervals:
    """When the process of these calls was inferring, setting up, held by us or not recorded."""
    activities = analysis.attribution.activities
    is_own = activities["pid"] == calls["pid"].iloc[0]
    is_excused = activities["action"].isin((*vocabulary.SETUP, *vocabulary.OWN_WORK))
    in_flight = Intervals.covering(calls["submit_ns"], calls["end_ns"])
    excused = Intervals.of_rows(activities[is_own & is_excused])
    return in_flight.union(excused, Intervals.of_pairs(analysis.trace.paused))


def _habitual_gaps_ns(busy: Intervals, loop: Window) -> int:
    """Without the longest: one pause, as for loading a data set, is not the loop's habit."""
    gaps = loop.clip(busy.start[1:]) - loop.clip(busy.end[:-1])
    return int(gaps.sum() - gaps.max(initial=0))


def outside_layers(analysis: Analysis) -> Iterator[Finding]:
    steady = _with_time_outside(analysis)
    timed = steady[steady["outside_ns"].notna()]
    if len(steady) and timed.empty:
        raise Unavailable("no layer was timed")
    for label, calls in each_model(timed[~timed["new_shape"]]):
        each_ns = float(calls["outside_ns"].quantile(UNDISTURBED))
        call_ns = float(calls["duration_ns"].quantile(UNDISTURBED))
        share = each_ns / max(call_ns, 1)
        if len(calls) < MIN_CALLS or share < OUTSIDE_SHARE:
            continue
        total_ns = each_ns * len(calls)
        if not matters(analysis, total_ns):
            continue
        evidence = f"{share:.0%} of a call, {units.duration(each_ns)}, is outside any layer."
        if each_ns > FIXED_COST_NS:
            yield Finding(label, total_ns, evidence, COPYING_ADVICE)
        elif total_ns >= MIN_FIXED_COST_NS:
            yield Finding(label, total_ns, evidence, FIXED_COST_ADVICE)


def new_shapes(analysis: Analysis) -> Iterator[Finding]:
    for label, calls in each_model(_with_time_outside(analysis)):
        new = calls[calls["new_shape"]]
        if len(new) < MIN_NEW_SHAPES:
            continue
        later = calls[~calls["new_shape"]]
        repeated_ns = _later_with_same_shape_ns(new, later)
        usual_ns = repeated_ns.fillna(_without_preparation_ns(new, later)).dropna()
        if len(usual_ns) < MIN_NEW_SHAPES:
            continue
        first_ns = new["duration_ns"][usual_ns.index]
        factors = first_ns / usual_ns
        excess_ns = (first_ns - usual_ns).sum()
        is_habit = factors.quantile(NEW_SHAPE_QUANTILE) >= NEW_SHAPE_FACTOR
        if is_habit and matters(analysis, excess_ns):
            most_came_again = repeated_ns.count() > len(usual_ns) / 2
            basis = "a later one with that shape" if most_came_again else "its layers alone"
            evidence = (
                f"{len(new):,} of {len(calls):,} steady calls brought a new input shape. "
                f"Such a call typically took {factors.median():.1f}× as long as {basis}."
            )
            yield Finding(label, excess_ns, evidence, NEW_SHAPES_ADVICE)


def _later_with_same_shape_ns(new: pd.DataFrame, later: pd.DataFrame) -> pd.Series[float]:
    medians = later.groupby("shape", observed=True)["duration_ns"].median()
    return new["shape"].astype(object).map(medians.to_dict()).astype(float)


def _without_preparation_ns(new: pd.DataFrame, later: pd.DataFrame) -> pd.Series[float]:
    """For a shape that never came again. The CPU prepares for a shape outside the layers."""
    usual_outside_ns = float(np.nan_to_num(later["outside_ns"].dropna().median()))
    preparation_ns = new["outside_ns"] - usual_outside_ns
    return new["duration_ns"] - preparation_ns


def _with_time_outside(analysis: Analysis) -> pd.DataFrame:
    """The steady calls, with `outside_ns` where their time in layers is known."""
    steady = analysis.steady_calls
    measured_ns = pd.Series(analysis.layer_events.call_ns[steady.index], steady.index)

    # Where only the counters time a model's layers, their means stand for every call alike.
    means = {label: counted_layer_ns(model) for label, model in analysis.models.items()}
    shapes = steady.groupby("model", observed=True)["shape"].transform("nunique")
    counted_ns = steady["model"].map(means).astype(float).where(shapes == 1)

    layers_ns = measured_ns.where(measured_ns > 0, counted_ns.where(counted_ns > 0))
    return steady.assign(outside_ns=(steady["duration_ns"] - layers_ns).clip(lower=0))
