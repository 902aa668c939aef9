"""Where the turns of a loop begin, to judge by the order and the times of one thread's calls."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from itttrace.trace.spans import Ints

LEAST_TURNS = 3
NEARLY_ALL = 0.9

LONGEST_WARM_UP = 0.2  # as a share of the turns, where only a break shows its end
BREAK = 20  # times the ordinary turn
BACK_TO_BACK = 0.1  # of the loop's ordinary time between calls
NOTICEABLE_WORK = 0.2  # of a turn, between calls


@dataclass(frozen=True)
class Cycle:
    """Positions in the calls."""

    firsts: Ints  # the first call of each turn
    stop: int  # after the last call of the last turn


@dataclass(frozen=True)
class _Runs:
    """Each stretch of calls of one model, with no other's in between."""

    model: Ints
    first: Ints  # its position in the calls
    length: Ints

    def __getitem__(self, model: int) -> _Runs:
        own = self.model == model
        return _Runs(self.model[own], self.first[own], self.length[own])

    @property
    def usual_length(self) -> int | None:
        """If the runs have one. The first may hold a warm-up, and the last may be cut short."""
        lengths = self.length[1:-1]
        if not len(lengths):
            return None
        usual = int(np.median(lengths))
        return usual if np.mean(lengths == usual) >= NEARLY_ALL else None


def cycle(calls: pd.DataFrame, main: str) -> Cycle:
    """The turns that use the model `main`, without what the thread did before and after them."""
    models = np.asarray(calls["model"].cat.codes, np.int64)
    main_code = calls["model"].cat.categories.get_indexer(pd.Index([main]))[0]
    rows = np.flatnonzero(np.isin(models, _taking_turns(models, main_code)))
    runs = _runs(models[rows])
    leader = _leader(runs, calls["submit_ns"].to_numpy()[rows])

    firsts = rows[models[rows] == leader]
    if per_turn := runs[leader].usual_length:
        # Counted back from the end of the first run: any calls before those only warm up.
        surplus = max(runs[leader].length[0] - per_turn, 0)
        firsts = firsts[surplus::per_turn]
    stop = int(rows[-1]) + 1
    return Cycle(firsts[_warm_up_turns(calls.iloc[:stop], firsts) :], stop)


def _runs(models: Ints) -> _Runs:
    first = np.flatnonzero(np.append(True, models[1:] != models[:-1]))
    return _Runs(models[first], first, np.diff(first, append=len(models)))


def _taking_turns(models: Ints, main: int) -> list[int]:
    """The main model, and those that alternate with it again and again."""
    main_calls_before = np.cumsum(models == main)
    occasions = pd.Series(main_calls_before).groupby(models).nunique()
    return [main, *occasions.index[occasions >= LEAST_TURNS]]


def _leader(runs: _Runs, starts: Ints) -> int:
    """The model that begins a turn: as a rule, the one that was called first."""
    in_order = pd.unique(runs.model).tolist()
    for model in in_order:
        usual = runs[model].usual_length
        # Its warm-up and its first turn are one run, so the loop began with it.
        if usual is not None and runs[model].length[0] > usual:
            return int(model)

    # Where its runs vary, as with a detector that may find nothing, that shows less clearly.
    models = np.repeat(runs.model, runs.length)
    leader = int(in_order[0])
    for model in in_order[1:]:
        own = starts[models == model]
        leaders = starts[models == leader]
        may_have_warmed_up = runs[model].length[0] > 1 and len(own) < len(leaders)
        if may_have_warmed_up and _unevenness(own) < _unevenness(leaders) / 2:
            leader = int(model)
    return leader


def _unevenness(starts: Ints) -> float:
    """How far the intervals lie from their median, against their mean."""
    periods = np.diff(starts)
    return float(np.abs(periods - np.median(periods)).mean() / max(periods.mean(), 1))


def _warm_up_turns(calls: pd.DataFrame, firsts: Ints) -> int:
    """How many of the first turns are unlike the loop that follows them."""
    if len(firsts) <= LEAST_TURNS:
        return 0
    starts = calls["submit_ns"].to_numpy()
    in_calls = np.add.reduceat(calls["submit_end_ns"].to_numpy() - starts, firsts)[:-1]
    periods = np.diff(starts[firsts])
    between = periods - in_calls
    is_queued = (calls["mode"] == "async").to_numpy()[firsts]
    bare = _back_to_back(periods, between)
    if is_queued[bare:].any():  # to fill a queue is no warm-up
        bare = min(bare, int(is_queued.argmax()))
    turns = max(bare, _before_break(periods, between))
    return turns if len(firsts) - turns >= LEAST_TURNS else 0


def _back_to_back(periods: Ints, between: Ints) -> int:
    """Calls with nothing between them, before a loop in which nearly every turn has more to do."""
    latest = slice(len(periods) * 2 // 3, None)
    ordinary = np.median(between[latest])
    if ordinary < NOTICEABLE_WORK * np.median(periods[latest]):
        return 0
    is_bare = between < BACK_TO_BACK * ordinary
    # The split with the most bare turns before it and the fewest others, so that one delay among
    # the warm-up calls does not end them.
    lead = np.cumsum(np.where(is_bare, 1, -1))
    bare = int(lead.argmax()) + 1
    if lead.max() <= 0 or bare == len(periods) or np.mean(~is_bare[bare:]) < NEARLY_ALL:
        return 0
    return bare + 1  # the last call of the warm-up is followed by the way into the loop


def _before_break(periods: Ints, between: Ints) -> int:
    """An early break, far longer than any later one, is set-up: opening a camera, say."""
    longest = int(between.argmax())
    if longest > LONGEST_WARM_UP * len(periods):
        return 0
    ordinary = max(np.median(periods), between[longest + 1 :].max() / 2)
    return longest + 1 if between[longest] > BREAK * ordinary else 0
