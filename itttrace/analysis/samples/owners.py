"""Which stage, layer or task each sample belongs to, from its thread and its time.

Each function takes samples with pid, tid and time_ns, and gives a row for each of them, under the
same index. The row is empty where the sample has no owner.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from itttrace import vocabulary
from itttrace.analysis.layers.events import LayerEvents
from itttrace.analysis.samples.stacks import inside_runtime
from itttrace.errors import Unavailable
from itttrace.trace import Trace
from itttrace.trace.spans import Ints, Mask, Thread

NO_OWNER = -1
SEVERAL_OWNERS = -2


@dataclass(frozen=True)
class _Periods:
    """Of one thread, in start order, so that an inner one comes after those around it."""

    thread: Thread
    start: Ints
    end: Ints
    owner: Ints  # a row of the owners


def owning_tasks(trace: Trace, samples: pd.DataFrame, competing: Mask) -> pd.DataFrame:
    """domain and task: the innermost of those whose labels compete."""
    names = [(label.domain, label.name) for label in trace.labels]
    tasks = pd.DataFrame(names, columns=["domain", "task"])
    _require(trace, tasks, "tasks")
    chunks = trace.spans(competing & trace.select(lambda label: label.kind.nests))
    periods = [_Periods(spans.thread, spans.start, spans.end, spans.label) for spans in chunks]
    return _owners(samples, tasks, periods, workers=set())


def owning_stages(
    trace: Trace, samples: pd.DataFrame, stage_spans: pd.DataFrame, workers: set[Thread]
) -> pd.DataFrame:
    """model and stage."""
    stages = stage_spans[["model", "stage"]].drop_duplicates(ignore_index=True)
    _require(trace, stages, "stages")
    spans = stage_spans.merge(stages.reset_index(names="owner"))
    spans = spans.sort_values(["start_ns", "end_ns"], ascending=[True, False])
    periods = [_stage_periods(own) for _, own in spans.groupby(["pid", "tid"])]
    return _owners(samples, stages, periods, workers)


def owning_layers(
    trace: Trace, samples: pd.DataFrame, events: LayerEvents, workers: set[Thread]
) -> pd.DataFrame:
    """model and layer."""
    layers = events.keys[["model", "layer"]]
    _require(trace, layers, "layers")
    periods = [
        _Periods(runs.thread, runs.start, runs.start + runs.duration, runs.layer)
        for runs in events.host_runs()
    ]
    return _owners(samples, layers, periods, workers)


def _require(trace: Trace, owners: pd.DataFrame, noun: str) -> None:
    if owners.empty and trace.python_stacks.threads:
        raise Unavailable(f"{trace.run.path} has samples but no {noun}")
    if owners.empty:
        raise Unavailable(
            f"{trace.run.path} has samples but no {noun}: "
            "collect with `itttrace run --collector vtune`"
        )


def _stage_periods(spans: pd.DataFrame) -> _Periods:
    return _Periods(
        thread=(int(spans["pid"].iloc[0]), int(spans["tid"].iloc[0])),
        start=spans["start_ns"].to_numpy(np.int64),
        end=spans["end_ns"].to_numpy(np.int64),
        owner=spans["owner"].to_numpy(np.int64),
    )


def workers(trace: Trace, samples: pd.DataFrame) -> set[Thread]:
    """OpenVINO's own threads: seen in its code or its tasks, and never calling it from Python."""
    in_its_code = samples[inside_runtime(trace.profile.frames)[samples["frame"]]]
    sampled = set(zip(in_its_code["pid"].tolist(), in_its_code["tid"].tolist(), strict=True))
    traced = _threads_with_spans(trace, vocabulary.is_runtime)
    callers = _threads_with_spans(trace, lambda domain: domain == vocabulary.PROBE_DOMAIN)
    return (sampled | traced) - callers


def _threads_with_spans(trace: Trace, of_domain: Callable[[str], bool]) -> set[Thread]:
    wanted = trace.select(lambda label: of_domain(label.domain))
    return {spans.thread for spans in trace.spans(wanted)}


def _owners(
    samples: pd.DataFrame, owners: pd.DataFrame, periods: Iterable[_Periods], workers: set[Thread]
) -> pd.DataFrame:
    """The owner of the innermost period around each sample on its own thread.

    A worker that has no periods of its own works for those of its process: its sample goes to the
    owner that is running then, unless different ones are.
    """
    by_thread: dict[Thread, list[_Periods]] = {}
    for chunk in periods:
        by_thread.setdefault(chunk.thread, []).append(chunk)
    pids = samples["pid"].to_numpy()
    tids = samples["tid"].to_numpy()
    times = samples["time_ns"].to_numpy()
    is_helping = pd.MultiIndex.from_arrays([pids, tids]).isin(list(workers - by_thread.keys()))

    owner = np.full(len(samples), NO_OWNER)
    for (pid, tid), chunks in by_thread.items():
        rows = np.flatnonzero((pids == pid) & ((tids == tid) | is_helping))
        rows = rows[np.argsort(times[rows])]
        found = _innermost(times[rows], chunks)
        rows = rows[found != NO_OWNER]
        found = found[found != NO_OWNER]
        is_undisputed = (owner[rows] == NO_OWNER) | (owner[rows] == found)
        owner[rows] = np.where(is_undisputed, found, SEVERAL_OWNERS)
    return owners.reindex(owner).set_index(samples.index)


def _innermost(ordered_times: Ints, chunks: list[_Periods]) -> Ints:
    owner = np.full(len(ordered_times), NO_OWNER)
    for periods in chunks:
        first = np.searchsorted(ordered_times, periods.start, "right")
        last = np.searchsorted(ordered_times, periods.end, "right")
        for sampled in np.flatnonzero(last > first):
            owner[first[sampled] : last[sampled]] = periods.owner[sampled]
    return owner
