"""The time of one inference on each side, by group of layers and by type."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from itttrace.old_analysis.comparison.alignment import Group, Side, align
from itttrace.old_analysis.comparison.noise import Sample, contrast
from itttrace.old_analysis.comparison.pairing import Calls
from itttrace.old_analysis.layers import timings
from itttrace.old_analysis.steady import OUTSIDE, layer_matrices, spread_out
from itttrace.trace import Trace

MOST_CALLS = 500  # of each model and phase
LAYER_NOISE = 1.5  # times that of a whole run, in which the layers' own partly cancels
MIN_DELTA_SHARE = 0.002  # of an inference: among hundreds of layers, some small ones always differ


class Breakdown(NamedTuple):
    layers: pd.DataFrame
    types: pd.DataFrame
    matching: pd.DataFrame


def breakdowns(
    base: Trace, new: Trace, pairs: dict[str, str], paired: list[Calls], noise: float
) -> Iterator[Breakdown]:
    """One for each pair of models and phase with layer times on both sides."""
    drawn = [_drawn(calls) for calls in paired]
    matrices = [layer_matrices(trace, [calls[side] for calls in drawn]) for side, trace in enumerate((base, new))]
    timed, new_timed = (dict(list(timings(trace).groupby("model"))) for trace in (base, new))
    for label, other in pairs.items():
        if label not in timed or other not in new_timed:
            continue
        tables = timed[label], new_timed[other]
        sides = Side(base, label, tables[0]), Side(new, other, tables[1])
        groups = align(*sides)
        phases = [number for number, calls in enumerate(paired) if calls.model == label]
        if not phases or any((table["source"] == "counters").any() for table in tables):
            yield _breakdown(label, "", groups, tables, [_means(table) for table in tables], noise)
            continue
        for number in phases:
            samples = [_sample(matrices[side][number], drawn[number][side]) for side in (0, 1)]
            yield _breakdown(label, paired[number].phase, groups, tables, samples, noise)


def _drawn(calls: Calls) -> list[pd.DataFrame]:
    """A sample of each side's calls, with the same shapes in both."""
    before = spread_out(calls.base, MOST_CALLS)
    after = spread_out(calls.new[calls.new["kind"].isin(before["kind"])], MOST_CALLS)
    return [before[before["kind"].isin(after["kind"])], after]


def _sample(times: pd.DataFrame, calls: pd.DataFrame) -> Sample:
    outside_ns = (calls["duration_ns"] - times.sum(axis=1)).clip(lower=0)
    return Sample(times.join(outside_ns.rename(OUTSIDE)), calls["kind"])


def _means(timed: pd.DataFrame) -> Sample:
    """Over all calls, the first included, as the counters have it."""
    calls = timed["count"].astype(float).fillna(1).median()
    return Sample((timed.groupby("layer")["self_ns"].sum().astype(float) / calls).to_frame().T, None)


def _breakdown(
    model: str, phase: str, groups: list[Group], timed: tuple[pd.DataFrame, ...], samples: list[Sample], noise: float
) -> Breakdown:
    facts = [table.drop_duplicates("layer").set_index("layer") for table in timed]  # the largest first
    members = [[[*group.layers[side], *group.attached[side]] for group in groups] for side in (0, 1)]
    numbers = [{name: number for number, names in enumerate(side) for name in names} for side in members]
    layers = _contrast_by(numbers, samples, noise).join(pd.DataFrame(_described(groups, facts)))
    for side, name in enumerate(("base", "new")):
        lacking = layers[f"{name}_count"] == 0
        layers.loc[lacking, [f"{name}_ns", "change", "low_change", "high_change"]] = np.nan
        layers.loc[lacking, "verdict"] = f"only in {('new', 'base')[side]}"
    kinds = [{**table["type"].replace("", "unknown").to_dict(), OUTSIDE: OUTSIDE} for table in facts]
    types = _contrast_by(kinds, samples, noise).rename_axis("type").reset_index()

    shares = {}
    for side, name in enumerate(("base", "new")):
        time = samples[side].times.drop(columns=OUTSIDE, errors="ignore").sum()
        matched = [layer for group in groups if group.basis for layer in group.layers[side]]
        attached = [layer for group in groups for layer in group.attached[side]]
        for column, names in (("matched", matched + attached), ("attached", attached)):
            shares[f"{name}_{column}_share"] = time[time.index.isin(names)].sum() / (time.sum() or np.nan)
    return Breakdown(*(table.assign(model=model, phase=phase) for table in (layers, types, pd.DataFrame([shares]))))


def _contrast_by(keys: list[dict[Any, Any]], samples: list[Sample], noise: float) -> pd.DataFrame:
    """Sums each call's layers by their key before taking quantiles. A layer without a key is left out."""
    sums = [
        times.T[times.columns.isin(list(key))].groupby(key).sum().T
        for key, (times, _) in zip(keys, samples, strict=True)
    ]
    columns = sums[0].columns.union(sums[1].columns)
    before, after = (
        Sample(times.reindex(columns=columns, fill_value=0), sample.shape)
        for times, sample in zip(sums, samples, strict=True)
    )
    table = contrast(before, after, LAYER_NOISE * noise)
    slight = table["delta_ns"].abs() < MIN_DELTA_SHARE * table["base_ns"].sum()
    table.loc[slight & table["verdict"].isin(("slower", "faster")), "verdict"] = "slight"
    return table


def _described(groups: list[Group], facts: list[pd.DataFrame]) -> Iterator[dict[str, object]]:
    """A group goes by its largest layer in BASE."""
    rank = [{name: place for place, name in enumerate(table.index)} for table in facts]
    details = [table[["type", "kernel", "precision"]].to_dict("index") for table in facts]
    for group in groups:
        row: dict[str, object] = {"match": group.basis}
        for side, prefix in ((1, "new"), (0, "base")):
            names = [*sorted(group.layers[side], key=rank[side].__getitem__), *group.attached[side]]
            row |= {f"{prefix}_count": len(names), f"{prefix}_layers": json.dumps(names, ensure_ascii=False)}
            if names:
                chief = details[side][names[0]]
                row |= {"layer": names[0], "type": chief["type"]}
                row |= {f"{prefix}_{name}": chief[name] for name in ("kernel", "precision")}
        yield row
