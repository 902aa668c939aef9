"""Which stage, layer, task or thread each sample belongs to, from its thread and its time."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from itttrace import vocabulary
from itttrace.errors import Unavailable
from itttrace.old_analysis.layer_runs import layer_keys, layer_runs
from itttrace.old_analysis.stages import stage_spans
from itttrace.trace import Trace
from itttrace.trace.spans import Ints, Kind

Thread = tuple[int, int]

NONE, SEVERAL = -1, -2
RUNTIME_MODULE = re.compile(r"(lib)?(tbb|openvino)", re.IGNORECASE)


class Intervals(NamedTuple):
    """Of one thread, in start order, so that an inner one comes after those around it."""

    thread: Thread
    start: Ints
    end: Ints
    key: Ints


def owners(trace: Trace, samples: pd.DataFrame, by: str, wanted: Callable[[str], bool]) -> pd.DataFrame:
    """For each sample, columns that name its `by`. They are empty where it has none, or none that is wanted."""
    if by == "thread":
        names = [trace.threads.get(thread, "") for thread in zip(samples["pid"], samples["tid"], strict=True)]
        found = samples[["pid", "tid"]].assign(thread=names)
        return found[found["thread"].map(wanted) | found["tid"].astype(str).map(wanted)]
    if by == "task":  # only the wanted ones compete, so that a task's samples include those of the tasks inside it
        keys = pd.DataFrame([label[:2] for label in trace.labels], columns=["domain", "task"])
        chosen = trace.select(lambda label: label.kind in (Kind.TASK, Kind.REGION) and wanted(label.name))
        rows = _innermost(samples, (Intervals((s.pid, s.tid), s.start, s.end, s.label) for s in trace.spans(chosen)))
    else:
        keys, intervals = _stages(trace) if by == "stage" else _layers(trace)
        rows = _innermost(samples, intervals, _workers(trace, samples))
    if keys.empty:
        raise Unavailable(f"{trace.run.path} has samples but no {by}s: collect with `itttrace run --collector vtune`")
    return keys[keys[by].map(wanted).astype(bool)].reindex(rows).set_index(samples.index)


def _stages(trace: Trace) -> tuple[pd.DataFrame, Iterator[Intervals]]:
    spans = stage_spans(trace)
    keys = spans[["model", "stage"]].drop_duplicates(ignore_index=True)
    spans = spans.merge(keys.reset_index(names="key")).dropna(subset="duration_ns")
    spans = spans.assign(end_ns=spans["start_ns"] + spans["duration_ns"])
    ordered = spans.sort_values(["start_ns", "end_ns"], ascending=[True, False])
    columns = ordered[["pid", "tid", "start_ns", "end_ns", "key"]].astype(np.int64)
    tables = (rows.to_numpy() for _, rows in columns.groupby(["pid", "tid"]))
    return keys, (Intervals((int(rows[0, 0]), int(rows[0, 1])), *rows.T[2:]) for rows in tables)


def _layers(trace: Trace) -> tuple[pd.DataFrame, Iterator[Intervals]]:
    keys = layer_keys(trace)[["model", "layer"]].reset_index(drop=True)
    return keys, (Intervals((r.pid, r.tid), r.start, r.start + r.duration, r.layer) for r in layer_runs(trace))


def _workers(trace: Trace, samples: pd.DataFrame) -> set[Thread]:
    """OpenVINO's own threads: seen in its code or its tasks, and never calling it from Python."""
    inside: list[bool] = []
    for frame in trace.profile.frames:
        inside.append(bool(RUNTIME_MODULE.match(frame.module)) or (frame.caller >= 0 and inside[frame.caller]))
    sampled = samples.loc[np.array(inside)[samples["frame"]], ["pid", "tid"]].drop_duplicates()

    def threads(test: Callable[[str], bool]) -> set[Thread]:
        return {(spans.pid, spans.tid) for spans in trace.spans(trace.select(lambda label: test(label.domain)))}

    working = {(pid, tid) for pid, tid in sampled.to_numpy().tolist()} | threads(vocabulary.is_runtime)
    return working - threads(lambda domain: domain == vocabulary.PROBE_DOMAIN)


def _innermost(samples: pd.DataFrame, chunks: Iterable[Intervals], workers: Iterable[Thread] = ()) -> Ints:
    """The key of the innermost interval around each sample on its own thread, or a negative number.

    A worker that has no intervals of its own works for those of its process: its sample takes the key that is
    running then, unless different ones are.
    """
    by_thread: dict[Thread, list[Intervals]] = {}
    for chunk in chunks:
        by_thread.setdefault(chunk.thread, []).append(chunk)
    pid, tid, time = (samples[column].to_numpy() for column in ("pid", "tid", "time_ns"))
    helping = pd.MultiIndex.from_arrays([pid, tid]).isin(list(set(workers) - by_thread.keys()))
    owner = np.full(len(samples), NONE)
    for thread, parts in by_thread.items():
        rows = np.flatnonzero((pid == thread[0]) & ((tid == thread[1]) | helping))
        rows = rows[np.argsort(time[rows])]
        times, found = time[rows], np.full(len(rows), NONE)
        for part in parts:
            first, last = np.searchsorted(times, part.start, "right"), np.searchsorted(times, part.end, "right")
            for hit in np.flatnonzero(last > first):
                found[first[hit] : last[hit]] = part.key[hit]
        rows, found = rows[found != NONE], found[found != NONE]
        owner[rows] = np.where((owner[rows] == NONE) | (owner[rows] == found), found, SEVERAL)
    return owner
