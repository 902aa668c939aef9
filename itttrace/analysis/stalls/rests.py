"""Calls that follow a pause in their model's work, and so find caches cold and threads asleep."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

LEAST_PAUSE_NS = 10_000_000


@dataclass(frozen=True)
class PauseEffect:
    """Medians, of like calls."""

    calls: int  # that follow a pause
    pause_ns: int
    after_ns: int
    other_calls: int
    other_ns: int


def pauses_ns(calls: pd.DataFrame) -> pd.Series[float]:
    """How long its model had been unused when each call was made. Unknown for a model's first."""
    busy_until = calls.groupby("model", observed=True)["end_ns"].cummax()
    before = busy_until.groupby(calls["model"], observed=True).shift()
    return (calls["submit_ns"] - before).clip(lower=0)


def follows_pause(calls: pd.DataFrame) -> pd.Series[bool]:
    """Give it all of a model's calls, in their order."""
    return pauses_ns(calls) >= LEAST_PAUSE_NS


def pause_effect(like_calls: pd.DataFrame, pauses: pd.Series[float]) -> PauseEffect | None:
    """None unless some of these calls follow a pause and some do not. `pauses` is `pauses_ns`."""
    pauses = pauses[like_calls.index]
    after = like_calls["duration_ns"][pauses >= LEAST_PAUSE_NS]
    others = like_calls["duration_ns"][pauses < LEAST_PAUSE_NS]
    if after.empty or others.empty:
        return None
    return PauseEffect(
        calls=len(after),
        pause_ns=round(pauses[after.index].median()),
        after_ns=round(after.median()),
        other_calls=len(others),
        other_ns=round(others.median()),
    )
