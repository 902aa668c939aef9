"""The program's own tasks and frames, and which of them marks the turns of its loop."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from itttrace import vocabulary
from itttrace.analysis.calls.cycles import LEAST_TURNS
from itttrace.analysis.calls.outline import spans_frame
from itttrace.trace import Trace
from itttrace.trace.intervals import NOT_INSIDE, enclosing
from itttrace.trace.spans import Ints, Kind, Label, Mask

MOST_CALLS = 0.8  # of a loop's, for a task that encloses them to mark its turns
SAME_COUNT = 0.9  # of two tasks that both occur once a turn


class _Candidate(NamedTuple):
    label: int
    turns: int  # its spans that hold a call
    total_ns: int


def is_users_task(label: Label) -> bool:
    """With a duration. A frame is no work of one thread, and so no task."""
    return label.kind not in (Kind.FRAME, Kind.MARKER) and vocabulary.is_users(label.domain)


def spans_of(trace: Trace, wanted: Mask) -> pd.DataFrame:
    """In start order, with the columns pid, tid, label, start_ns, end_ns and truncated."""
    spans = spans_frame(list(trace.spans(wanted)) if wanted.any() else [])
    return spans.sort_values("start_ns", kind="stable", ignore_index=True)


def holders(calls: pd.DataFrame, spans: pd.DataFrame) -> Ints:
    """For each call, the row of the span in which it was submitted, or NOT_INSIDE.

    A thread without such spans of its own works for those of its process, as an executor's does.
    """
    submits = pd.DataFrame(
        {"pid": calls["pid"], "tid": calls["submit_tid"], "start_ns": calls["submit_ns"]}
    )
    spans = spans.assign(end_ns=spans["end_ns"] - 1)  # a call at its very end is not in it
    threads = pd.MultiIndex.from_frame(spans[["pid", "tid"]].drop_duplicates())
    has_own = pd.MultiIndex.from_frame(submits[["pid", "tid"]]).isin(threads)
    on_thread = enclosing(submits, spans)
    if has_own.all():
        return on_thread
    return np.where(has_own, on_thread, enclosing(submits, spans, by=["pid"]))


def frames(trace: Trace) -> pd.DataFrame:
    """The ITT frames of the domain that has the most."""
    is_frame = trace.select(lambda it: it.kind == Kind.FRAME and vocabulary.is_users(it.domain))
    spans = spans_of(trace, is_frame)
    if spans.empty:
        return spans
    commonest = int(spans["label"].mode().iloc[0])
    return spans[spans["label"] == commonest].reset_index(drop=True)


def turn_task(trace: Trace, calls: pd.DataFrame) -> Mask | None:
    """The label of the task that encloses these calls turn by turn, if there is one.

    Of those that hold the calls of every model, it is the one that occurs most often: a frame and
    not an epoch. Of several that occur as often, it is the outermost.
    """
    candidates = _candidates(trace, calls)
    if not candidates:
        return None
    most = max(candidate.turns for candidate in candidates)
    finest = [candidate for candidate in candidates if candidate.turns >= SAME_COUNT * most]
    outermost = max(finest, key=lambda candidate: candidate.total_ns)
    wanted: Mask = np.arange(len(trace.labels)) == outermost.label
    return wanted


def _candidates(trace: Trace, calls: pd.DataFrame) -> list[_Candidate]:
    found = []
    for _, spans in _spans_around_calls(trace, calls).groupby("label"):
        rows = holders(calls, spans)
        is_held = pd.Series(rows != NOT_INSIDE, calls.index)
        turns = len(np.unique(rows[is_held]))
        if turns >= LEAST_TURNS and _holds_the_loop(is_held, calls):
            total_ns = (spans["end_ns"] - spans["start_ns"]).sum()
            found.append(_Candidate(int(spans["label"].iloc[0]), turns, total_ns))
    return found


def _holds_the_loop(is_held: pd.Series[bool], calls: pd.DataFrame) -> bool:
    """Calls before the first that it holds may be a warm-up, unless they are the majority."""
    since_first = is_held[is_held.cummax()]
    shares = since_first.groupby(calls["model"], observed=True).mean()
    return bool(shares.min() >= MOST_CALLS and is_held.mean() >= 0.5)


def _spans_around_calls(trace: Trace, calls: pd.DataFrame) -> pd.DataFrame:
    """A program may have more tasks than fit in memory, but few of them last over a call."""
    wanted = trace.select(is_users_task)
    kept = []
    if wanted.any():
        submits = {pid: own.to_numpy() for pid, own in calls.groupby("pid")["submit_ns"]}
        for spans in trace.spans(wanted):
            if spans.pid in submits:
                times = submits[spans.pid]
                kept.append(spans[times.searchsorted(spans.start) < times.searchsorted(spans.end)])
    spans_by_thread = spans_frame(kept)
    is_repeated = spans_by_thread.groupby("label")["label"].transform("size") >= LEAST_TURNS
    return spans_by_thread[is_repeated].sort_values("start_ns", kind="stable")
