"""Where the main thread's wall time went.

Each moment goes to the first part that can claim it, so the parts add up.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from itttrace import vocabulary
from itttrace.analysis import Analysis
from itttrace.analysis.calls.threads import main_thread
from itttrace.analysis.layers.timings import counted_layer_ns
from itttrace.tables.selection import require_spans
from itttrace.tables.table import Table
from itttrace.trace import Trace
from itttrace.trace.intervals import Intervals
from itttrace.trace.spans import Kind, Label, Thread


@dataclass(frozen=True)
class Part:
    name: str
    meaning: str
    is_rare: bool = False  # it has a row only where it took any time


PARTS = [
    Part("startup", "start-up and imports"),
    Part("read", "reading models"),
    Part("compile", "compiling"),
    Part("layers", "layers"),
    Part("outside_layers", "infer calls, outside any layer"),
    Part("waiting", "waiting for inferences on other threads"),
    Part("user_tasks", "your own ITT tasks"),
    Part("itttrace", "itttrace's own work"),
    Part("other", "the rest"),
    Part("inference", "infer calls, layers not recorded", is_rare=True),
    Part("not_recorded", "not recorded", is_rare=True),
]
MEANINGS = {part.name: part.meaning for part in PARTS}


@dataclass(frozen=True)
class _Work:
    """What the main thread did, as rows of the attribution."""

    thread: Thread
    activities: pd.DataFrame
    blocking_calls: pd.DataFrame
    started_calls: pd.DataFrame  # asynchronous
    others_calls: pd.DataFrame  # of all other threads

    def during(self, *actions: str) -> Intervals:
        return Intervals.of_rows(self.activities[self.activities["action"].isin(actions)])


@dataclass(frozen=True)
class _CallTimes:
    """How the time in blocking calls divides."""

    layers_ns: int
    outside_layers_ns: int
    is_derived: bool  # from the counters' means, for some of the calls


def budget(analysis: Analysis) -> Table:
    require_spans(analysis.trace, "budget")
    wall_ns = analysis.trace.end_ns()
    work = _main_threads_work(analysis)
    times = _settled(_claims(analysis, work, wall_ns), wall_ns)

    inside = _call_times(analysis, work.blocking_calls, times["inference"])
    times["layers"] += inside.layers_ns
    times["outside_layers"] += inside.outside_layers_ns
    times["inference"] -= inside.layers_ns + inside.outside_layers_ns

    shown = [part.name for part in PARTS if times[part.name] or not part.is_rare]
    frame = pd.DataFrame({"part": shown, "total_ns": [times[name] for name in shown]})
    frame["share"] = frame["total_ns"] / (wall_ns or np.nan)
    if inside.is_derived:
        return Table(frame, notes=["The time in layers is derived from the counters' means."])
    return Table(frame)


def _main_threads_work(analysis: Analysis) -> _Work:
    pid, tid = main_thread(analysis.trace, analysis.attribution)
    activities = analysis.attribution.activities
    calls = analysis.calls
    is_own = (calls["pid"] == pid) & (calls["submit_tid"] == tid)
    is_async = calls["mode"] == "async"
    return _Work(
        thread=(pid, tid),
        activities=activities[(activities["pid"] == pid) & (activities["tid"] == tid)],
        blocking_calls=calls[is_own & ~is_async & calls["timed"]],
        started_calls=calls[is_own & is_async],
        others_calls=calls[~is_own & calls["timed"]],
    )


def _claims(analysis: Analysis, work: _Work, wall_ns: int) -> list[tuple[str, Intervals]]:
    """The strongest first."""
    started = work.started_calls
    return [
        ("itttrace", work.during(*vocabulary.OWN_WORK)),
        ("read", work.during(*vocabulary.READING)),
        ("compile", work.during(*vocabulary.COMPILING)),
        ("inference", Intervals.of_rows(work.blocking_calls)),
        ("outside_layers", Intervals.covering(started["submit_ns"], started["submit_end_ns"])),
        ("waiting", work.during("wait")),
        ("not_recorded", Intervals.of_pairs(analysis.trace.paused)),
        ("user_tasks", _user_tasks(analysis.trace, work.thread)),
        ("startup", Intervals.covering([0], [_startup_end_ns(analysis, work)])),
        # The probe sees the waits for what this thread started, but not for other threads' calls.
        ("waiting", Intervals.of_rows(work.others_calls)),
        ("other", Intervals.covering([0], [wall_ns])),
    ]


def _settled(claims: list[tuple[str, Intervals]], wall_ns: int) -> dict[str, int]:
    times = dict.fromkeys(MEANINGS, 0)
    claimed = Intervals.covering()
    for part, intervals in claims:
        before_ns = claimed.length(wall_ns)
        claimed = claimed.union(intervals)
        times[part] += claimed.length(wall_ns) - before_ns
    return times


def _user_tasks(trace: Trace, thread: Thread) -> Intervals:
    covered = [
        Intervals.covering(spans.start, spans.end)
        for spans in trace.spans(trace.select(_is_users_task))
        if spans.thread == thread
    ]
    return Intervals.covering().union(*covered)


def _is_users_task(label: Label) -> bool:
    return label.kind != Kind.FRAME and vocabulary.is_users(label.domain)


def _startup_end_ns(analysis: Analysis, work: _Work) -> int:
    """The script's last import before its first stage; without the probe, its first event."""
    pid, _ = work.thread
    if imports_end_ns := analysis.trace.facts.imports_end_ns.get(pid):
        return imports_end_ns
    calls = analysis.calls
    call_starts = calls["start_ns"][calls["timed"] & (calls["pid"] == pid)]
    return min([*work.activities["start_ns"].head(1), *call_starts.head(1)], default=0)


def _call_times(analysis: Analysis, calls: pd.DataFrame, claimed_ns: int) -> _CallTimes:
    """A blocking call's layers count as this thread's even if, under AUTO, they ran on a worker."""
    failed = calls["failed"].to_numpy()
    measured_ns = analysis.layer_events.call_ns[calls.index]
    means = {label: counted_layer_ns(model) for label, model in analysis.attribution.models.items()}
    counted_ns = calls["model"].map(means).astype(float).fillna(0).to_numpy(np.int64)
    derived = (measured_ns == 0) & (counted_ns > 0) & ~failed

    divisible = (measured_ns > 0) | derived | failed
    divisible_ns = min(int(calls["duration_ns"][divisible].sum()), claimed_ns)
    layers_ns = min(int(measured_ns.sum() + counted_ns[derived].sum()), divisible_ns)
    return _CallTimes(layers_ns, divisible_ns - layers_ns, bool(derived.any()))
