"""Two runs side by side. In every table, `model` is the label in BASE."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from itttrace import units
from itttrace.errors import Unavailable
from itttrace.old_analysis.comparison import setup, totals
from itttrace.old_analysis.comparison.layers import breakdowns
from itttrace.old_analysis.comparison.noise import (
    FIGURES,
    NO_SPREAD,
    RUN_NOISE,
    SAME,
    Sample,
    contrast,
    mix,
)
from itttrace.old_analysis.comparison.pairing import Calls, pair_calls, pair_models
from itttrace.old_analysis.intervals import Intervals
from itttrace.old_analysis.notices import notices
from itttrace.old_analysis.steady import has_inferences, steady_calls
from itttrace.trace import Run, Trace

WELL_MATCHED = 0.8


def _both(*names: str) -> list[str]:
    return [f"{side}_{name}" for name in names for side in ("base", "new")]


SPREAD = [*_both("p50_ns"), "p50_change", *_both("p99_ns", "per_second", "count")]
COLUMNS = {
    "latency": ["model", "new_model", "phase", *FIGURES, *SPREAD, "same_shapes"],
    "stages": ["model", "stage", *_both("count", "ns"), "delta_ns", "change", *_both("total_ns")],
    "layers": ["model", "phase", "layer", "type", *FIGURES, "match", *_both("kernel", "precision", "count", "layers")],
    "types": ["model", "phase", "type", *FIGURES],
    "matching": ["model", "phase", *_both("matched_share", "attached_share")],
    "energy": ["domain", "stage", *_both("joules", "watts", "joules_per_inference"), "change"],
    "setup": ["model", "item", "base", "new"],
}


@dataclass(frozen=True)
class Comparison:
    base: Run
    new: Run
    latency: pd.DataFrame
    stages: pd.DataFrame
    layers: pd.DataFrame  # the largest difference first, as in `types`
    types: pd.DataFrame
    matching: pd.DataFrame
    energy: pd.DataFrame
    setup: pd.DataFrame
    notices: list[str]
    judged_share: float  # of the time in steady calls, on the side where less of it has a like-for-like verdict


def compare(base: Trace, new: Trace, run_noise: float = RUN_NOISE) -> Comparison:
    """`run_noise` is the fraction by which identical runs may differ, beyond the noise that shows within each."""
    pairs, unpaired = pair_models(base, new)
    paired = sorted(pair_calls(base, new, pairs), key=lambda calls: -calls.base["duration_ns"].sum())
    parts = list(breakdowns(base, new, pairs, paired, run_noise))
    tables = {
        "latency": _table("latency", (_latency(calls, run_noise) for calls in paired)),
        "stages": _table("stages", totals.stages(base, new, pairs)),
        "layers": _by_difference(_table("layers", (part.layers for part in parts))),
        "types": _by_difference(_table("types", (part.types for part in parts))),
        "matching": _table("matching", (part.matching for part in parts)),
        "energy": _table("energy", totals.energy(base, new)),
    }
    if all(table.empty for table in tables.values()):
        raise Unavailable(
            f"{base.run.path} and {new.run.path} have no model, stage or energy in common: compare two results of "
            "`itttrace run`, or two inputs of one kind"
        )
    sound = tables["latency"]["low_change"].notna() & tables["latency"]["same_shapes"]
    judged = [calls for calls, counts in zip(paired, sound, strict=True) if counts]
    shares = (_share(trace, [calls.covered_ns[side] for calls in judged]) for side, trace in enumerate((base, new)))
    remarks = [*unpaired, *(calls.notice for calls in paired if calls.notice), *_doubts(base, new, tables)]
    changes = setup.differences(base, new, pairs)
    return Comparison(base.run, new.run, **tables, setup=changes, notices=remarks, judged_share=min(shares))


def _latency(calls: Calls, run_noise: float) -> pd.DataFrame:
    before, after = (Sample(side[["duration_ns"]], side["kind"]) for side in (calls.base, calls.new))
    row, weights = contrast(before, after, run_noise), mix(calls.base["kind"], calls.new["kind"])
    for name, side in (("base", calls.base), ("new", calls.new)):
        durations = side["duration_ns"]
        busy_ns = Intervals.covering(side["start_ns"], side["start_ns"] + durations).length(2**62)
        row[f"{name}_count"], row[f"{name}_per_second"] = len(side), len(side) * 1e9 / (busy_ns or np.nan)
        row[f"{name}_p50_ns"] = weights @ durations.groupby(side["kind"]).median()
        row[f"{name}_p99_ns"] = durations.quantile(0.99)
    row["p50_change"] = row["new_p50_ns"] / row["base_p50_ns"] - 1
    # Either a run was disturbed, or the change spares some calls: the times cannot tell which.
    apart = ~row["p50_change"].between(row["low_change"] - run_noise, row["high_change"] + run_noise)
    row.loc[apart & (row["verdict"] == SAME), "verdict"] = "unclear"
    return row.assign(model=calls.model, new_model=calls.new_model, phase=calls.phase, same_shapes=calls.same_shapes)


def _table(name: str, parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
    filled = [part.astype(object) for part in parts if len(part)]
    table = (pd.concat(filled, ignore_index=True) if filled else pd.DataFrame()).reindex(columns=COLUMNS[name])
    for column in COLUMNS[name]:
        if column.endswith(("_ns", "_count")):
            table[column] = table[column].astype("Float64").round().astype("Int64")
        elif column.endswith(("change", "share", "second", "joules", "watts", "inference")):
            table[column] = table[column].astype("Float64").astype(float)
        else:
            table[column] = table[column].astype("boolean" if column == "same_shapes" else object)
    return table


def _by_difference(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values("delta_ns", key=abs, ascending=False, kind="stable", ignore_index=True)


def _share(trace: Trace, times_ns: list[int]) -> float:
    return sum(times_ns) / max(int(steady_calls(trace)["duration_ns"].sum()), 1) if times_ns else 0


def _doubts(base: Trace, new: Trace, tables: dict[str, pd.DataFrame]) -> Iterator[str]:
    for name, trace in (("BASE", base), ("NEW", new)):
        if not has_inferences(trace) or steady_calls(trace).empty:
            yield f"{name} has no steady inference (any after a model's first), so there is no latency to compare."
        if trace.run.exit_status:
            yield f"{name} did not end well: its exit status is {trace.run.exit_status}."
        yield from (f"{name}: {notice}" for notice in notices(trace))
    if (tables["layers"]["verdict"] == NO_SPREAD).any():
        yield "Layer times without spread are means, first call included, from the counters or from a single call."
    if tables["layers"].empty and len(tables["latency"]):
        yield "No layers are compared, since a side has no times of them."
    for model, *shares in tables["matching"][["model", *_both("matched_share")]].itertuples(index=False):
        if min(shares) < WELL_MATCHED:
            yield f"Only {units.percent(min(shares))} of a side's time in {model} has a counterpart: see --table types."
