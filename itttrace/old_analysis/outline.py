"""The few spans that give a run its shape: the probe's tasks, and OpenVINO's phases and executions."""

from __future__ import annotations

import numpy as np
import pandas as pd

from itttrace import vocabulary
from itttrace.old_analysis.intervals import enclosing
from itttrace.trace import Trace, once
from itttrace.trace.facts import Site
from itttrace.trace.spans import Label

SETUP = ("read", "convert", "compile", "import")
OWN = ("own", vocabulary.ATTACH)
EXECUTION = "execution"


@once
def outline(trace: Trace) -> pd.DataFrame:
    """In start order: pid, tid, start, end, truncated, action, name, site, key (of the model), error, latency_ns.

    `site` is empty for what OpenVINO emitted itself. That is left out where the probe has a task for the same work.
    """
    meanings = {number: meaning for number, label in enumerate(trace.labels) if (meaning := _meaning(trace, label))}
    wanted = np.zeros(len(trace.labels), np.bool_)
    wanted[list(meanings)] = True
    chunks = list(trace.spans(wanted)) if meanings else []
    lengths = [len(chunk) for chunk in chunks]

    def column(name: str, kind: type = np.int64) -> np.ndarray:
        return np.concatenate([np.empty(0, kind), *(getattr(chunk, name) for chunk in chunks)])

    table = pd.DataFrame(
        {
            "pid": np.repeat(np.array([chunk.pid for chunk in chunks], np.int64), lengths),
            "tid": np.repeat(np.array([chunk.tid for chunk in chunks], np.int64), lengths),
            "start": column("start"),
            "end": column("end"),
            "truncated": column("truncated", np.bool_),
        }
    )
    kinds = pd.DataFrame(meanings.values(), columns=["action", "name", "site", "key", "device"], dtype="category")
    table = table.join(kinds.iloc[np.cumsum(wanted)[column("label")] - 1].reset_index(drop=True))
    table = table.sort_values("start", kind="stable", ignore_index=True)
    _add_outcomes(trace, table)

    setup, native = table["action"].isin(SETUP), table["site"] == ""
    inner = table[setup | (table["action"] == EXECUTION)]
    ours = table[table["action"].isin(OWN)]
    # Reading inside a conversion, or OpenVINO's region inside the probe's task, is part of the outer one.
    stages = table[setup]
    nested = stages.index[enclosing(stages, stages) != np.arange(len(stages))]
    own_work = inner.index[(enclosing(inner, ours) >= 0) & native[inner.index]]
    return table.drop(index=nested.union(own_work)).reset_index(drop=True)


def _meaning(trace: Trace, label: Label) -> tuple[str, str, str, str, str] | None:
    domain, name = label[:2]
    if domain == vocabulary.PROBE_DOMAIN:
        described, _, site = name.rpartition(" #") if " #" in name else (name, "", name)
        action, _, model = described.partition(" ")
        facts = trace.facts.sites.get(site, Site(f"?{model}"))  # without facts, a name is all that there is to go by
        return action, facts.name or model, site, facts.model, ""
    if vocabulary.is_execution(domain, name):
        return EXECUTION, name, "", "", vocabulary.EXECUTION_DOMAINS[domain]
    if domain in vocabulary.PHASE_DOMAINS and name.lower() in vocabulary.PHASES:
        return vocabulary.PHASES[name.lower()], "", "", "", ""
    return None


def _add_outcomes(trace: Trace, table: pd.DataFrame) -> None:
    """`refused` marks a call that raised at once, as opposed to an asynchronous one that failed later."""
    errors, refused = np.full(len(table), "", object), np.zeros(len(table), np.bool_)
    latencies = np.full(len(table), -1)
    if trace.facts.outcomes:
        start, end = table["start"].to_numpy(), table["end"].to_numpy()
        sites = {site: (rows, start[rows]) for site, rows in table.groupby("site", observed=True).indices.items()}
        for site, time_ns, error, latency_ns in trace.facts.outcomes:
            rows, starts = sites.get(site, (start[:0], start[:0]))
            if (latest := int(np.searchsorted(starts, time_ns, "right")) - 1) < 0:
                continue
            row = rows[latest]
            if any(end[row] < resume and pause <= time_ns for pause, resume in trace.paused if time_ns <= resume):
                continue  # of a call that was not recorded
            errors[row] = error or errors[row]
            refused[row] |= bool(error) and time_ns <= end[row]
            latencies[row] = min(latency_ns or -1, 2**61)
    table["error"], table["refused"], table["latency_ns"] = pd.Categorical(errors), refused, latencies
