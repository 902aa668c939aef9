"""The few spans that give a run its shape: the probe's tasks, and OpenVINO's phases and runs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from itttrace import vocabulary
from itttrace.analysis.calls.engines import find_engines
from itttrace.trace import Trace
from itttrace.trace.facts import Engine, EngineOrigin, Outcome, Site
from itttrace.trace.intervals import NEVER, NOT_INSIDE, enclosing
from itttrace.trace.spans import Ints, Label, Mask, Spans

EXECUTION = "execution"  # the action of a device plugin's pass through a compiled graph


class Meaning(NamedTuple):
    """What a span stands for, to judge by its label."""

    action: str
    name: str = ""  # of the model; of an execution, that of its task
    site: str = ""  # empty for what OpenVINO emitted itself
    key: str = ""  # Model.key, where the probe knew the model
    device: str = ""  # of an execution


@dataclass(frozen=True)
class Outline:
    """Three frames in start order, with the same columns.

    Those are pid, tid, start_ns, end_ns and truncated; the fields of Meaning; and from the probe's
    facts `error`, `refused` (it raised at once, and not later) and `latency_ns` (0 if unknown).
    """

    calls: pd.DataFrame  # through the Python API
    executions: pd.DataFrame
    activities: pd.DataFrame  # all else: set-up, waits, callbacks, generations and our own work
    engines: dict[Engine, EngineOrigin]


def outline(trace: Trace) -> Outline:
    spans = _meaningful_spans(trace)
    spans = _with_outcomes(trace, spans)
    spans = spans.drop(index=_nested_setup(spans).union(_caused_by_own_work(spans)))

    is_call = spans["action"].isin(vocabulary.CALLING)
    is_execution = spans["action"] == EXECUTION
    # An NPU's task names no model and shows only blocking calls, which the probe times anyway.
    is_probed = spans["pid"].isin(spans["pid"][is_call].unique())
    is_needless = is_probed & (spans["device"] == "NPU")
    executions = spans[is_execution & ~is_needless].reset_index(drop=True)
    activities = spans[~is_call & ~is_execution].reset_index(drop=True)
    engines = find_engines(trace, executions, activities)
    return Outline(
        calls=spans[is_call].reset_index(drop=True),
        executions=engines.executions,
        activities=activities,
        engines=engines.origins,
    )


def _meaning(trace: Trace, label: Label) -> Meaning | None:
    if label.domain == vocabulary.PROBE_DOMAIN:
        task = vocabulary.ProbeTask(label.name)
        by_name_alone = Site(model=f"?{task.model}")  # as when the facts did not reach the disk
        site = trace.facts.sites.get(task.site, by_name_alone)
        return Meaning(task.action, site.name or task.model, task.site, site.model)
    if vocabulary.is_execution(label.domain, label.name):
        return Meaning(EXECUTION, label.name, device=vocabulary.EXECUTION_DOMAINS[label.domain])
    if label.domain in vocabulary.PHASE_DOMAINS and label.name.lower() in vocabulary.PHASES:
        return Meaning(vocabulary.PHASES[label.name.lower()])
    return None


def _meaningful_spans(trace: Trace) -> pd.DataFrame:
    meanings = [_meaning(trace, label) for label in trace.labels]
    wanted = np.array([meaning is not None for meaning in meanings], np.bool_)
    spans = spans_frame(list(trace.spans(wanted)) if wanted.any() else [])

    known = [meaning for meaning in meanings if meaning is not None]
    described = pd.DataFrame(known, columns=list(Meaning._fields), dtype="category")
    row_of_label = np.cumsum(wanted) - 1
    described = described.iloc[row_of_label[spans.pop("label").to_numpy()]]
    spans = spans.join(described.reset_index(drop=True))
    return spans.sort_values("start_ns", kind="stable", ignore_index=True)


def spans_frame(chunks: list[Spans]) -> pd.DataFrame:
    lengths = [len(chunk) for chunk in chunks]
    none = np.empty(0, np.int64)
    columns = {
        "pid": np.repeat(np.array([chunk.pid for chunk in chunks], np.int64), lengths),
        "tid": np.repeat(np.array([chunk.tid for chunk in chunks], np.int64), lengths),
        "label": np.concatenate([none, *(chunk.label for chunk in chunks)]),
        "start_ns": np.concatenate([none, *(chunk.start for chunk in chunks)]),
        "end_ns": np.concatenate([none, *(chunk.end for chunk in chunks)]),
        "truncated": np.concatenate([none > 0, *(chunk.truncated for chunk in chunks)]),
    }
    return pd.DataFrame(columns)


def _with_outcomes(trace: Trace, spans: pd.DataFrame) -> pd.DataFrame:
    """An outcome belongs to the latest task of its site that had begun by then."""
    errors = np.full(len(spans), "", object)
    refused = np.zeros(len(spans), np.bool_)
    latencies = np.zeros(len(spans), np.int64)
    ends = spans["end_ns"].to_numpy()
    sites = _rows_by_site(spans) if trace.facts.outcomes else {}
    for outcome in trace.facts.outcomes:
        if outcome.site not in sites:
            continue
        rows, starts = sites[outcome.site]
        latest = np.searchsorted(starts, outcome.time_ns, "right") - 1
        row = rows[latest]
        if latest < 0 or _is_of_unrecorded_call(trace, outcome, ends[row]):
            continue
        if outcome.error:
            errors[row] = outcome.error
            refused[row] |= outcome.time_ns <= ends[row]
        latencies[row] = min(outcome.latency_ns or 0, NEVER // 2)
    return spans.assign(error=pd.Categorical(errors), refused=refused, latency_ns=latencies)


def _rows_by_site(spans: pd.DataFrame) -> dict[str, tuple[Ints, Ints]]:
    """With the start of each row."""
    starts = spans["start_ns"].to_numpy()
    groups = spans.groupby("site", observed=True).indices
    return {str(site): (np.asarray(rows), starts[rows]) for site, rows in groups.items()}


def _is_of_unrecorded_call(trace: Trace, outcome: Outcome, latest_end_ns: int) -> bool:
    return any(
        paused <= outcome.time_ns <= resumed and latest_end_ns < resumed
        for paused, resumed in trace.paused
    )


def _nested_setup(spans: pd.DataFrame) -> pd.Index:
    """Reading inside a conversion, or OpenVINO's region inside the probe's task, is part of it."""
    setup = spans[spans["action"].isin(vocabulary.SETUP)]
    is_nested: Mask = enclosing(setup, setup) != np.arange(len(setup))
    return setup.index[is_nested]


def _caused_by_own_work(spans: pd.DataFrame) -> pd.Index:
    """What OpenVINO emitted while the probe used it, as for saving a graph."""
    emitted = spans[spans["site"] == ""]
    own_work = spans[spans["action"].isin(vocabulary.OWN_WORK)]
    is_caused: Mask = enclosing(emitted, own_work) != NOT_INSIDE
    return emitted.index[is_caused]
