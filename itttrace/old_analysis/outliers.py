"""The slowest inferences, and the layers that account for their excess over a typical one."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pandas as pd

from itttrace.old_analysis.layer_runs import layer_keys
from itttrace.old_analysis.selection import by_model, in_window
from itttrace.old_analysis.steady import OUTSIDE, layer_matrices, spread_out, steady_calls
from itttrace.trace import Trace

ALIKE = ["model", "shape", "phase"]
MIN_ALIKE = 3  # calls, for one of them to be typical
MOST_CALLS = 10
MOST_LAYERS = 5
EXPLAINED = 0.9  # of the excess: no further layer is listed
SAMPLE = 500  # calls behind a layer's typical time
CALL: dict[str, Any] = {
    "model": str,
    "index": int,
    "shape": str,
    "new_shape": bool,
    **dict.fromkeys(("start_ns", "duration_ns", "typical_ns", "excess_ns"), int),
}
LAYER: dict[str, Any] = {
    **dict.fromkeys(("layer", "type"), object),
    **dict.fromkeys(("layer_ns", "layer_typical_ns", "layer_excess_ns"), "Int64"),
    "share": float,
}


def outliers(
    trace: Trace, model: str | None = None, start_ns: int | None = None, end_ns: int | None = None
) -> pd.DataFrame:
    """A row for each slow inference and layer to blame. The window picks the slow ones; typical is of the whole run."""
    calls = steady_calls(trace)
    alike = calls.groupby(ALIKE, sort=False)["duration_ns"]
    calls = calls.assign(call=calls.index, kind=alike.ngroup(), typical_ns=alike.transform("median").round())
    calls["excess_ns"] = calls["duration_ns"] - calls["typical_ns"]
    judged = calls[alike.transform("size") >= MIN_ALIKE]
    slow = by_model(trace, judged[judged["excess_ns"] > 0], model).set_index("call")
    slow = slow[in_window(slow["start_ns"], start_ns, end_ns)].nlargest(MOST_CALLS, "excess_ns")

    groups = {
        kind: calls.loc[spread_out(calls[calls["kind"] == kind], SAMPLE).index.union(own.index)]
        for kind, own in slow.groupby("kind")
    }
    matrices = dict(zip(groups, layer_matrices(trace, list(groups.values())), strict=True))
    types = {(label, layer): kind for label, layer, kind in layer_keys(trace)[["model", "layer", "type"]].to_numpy()}
    rows = [
        (*(call[name] for name in CALL), layer, types.get((call["model"], layer)), *figures)
        for number, call in slow.to_dict("index").items()
        for layer, *figures in _culprits(matrices[call["kind"]], calls["duration_ns"], number, call["excess_ns"])
    ]
    table = pd.DataFrame(rows, columns=[*CALL, *LAYER], dtype=object).astype(CALL | LAYER)

    notes = ["Typical is the median of the steady calls with the same model and shape; share is of the call's excess."]
    if unjudged := len(calls) - len(judged):
        notes.append(f"Left out: {unjudged:,} of {len(calls):,} calls, with fewer than {MIN_ALIKE} of their shape.")
    if table["layer"].isna().any():
        notes.append("Where no layer is named, the result does not time the layers of each call.")
    several = ["model"] * (calls["model"].nunique() > 1) + ["new_shape"] * bool(table["new_shape"].any())
    brief = [*several, "index", "duration_ns", "typical_ns", "layer", "type", "layer_excess_ns", "share"]
    table.attrs = {"brief": brief, "notes": notes}
    return table


def _culprits(times: pd.DataFrame, durations: pd.Series[int], call: Any, excess_ns: int) -> Iterator[tuple[Any, ...]]:
    if times.empty:
        yield None, None, None, None, None
        return
    times = times.join((durations[times.index] - times.sum(axis=1)).clip(lower=0).rename(OUTSIDE))
    own, typical = times.loc[call], times.median().round().astype(int)
    explained = 0.0
    for layer, extra_ns in (own - typical).nlargest(MOST_LAYERS).items():
        if explained and (explained >= EXPLAINED or extra_ns <= 0):
            return
        explained += extra_ns / excess_ns
        yield layer, typical[layer] + extra_ns, typical[layer], extra_ns, extra_ns / excess_ns
