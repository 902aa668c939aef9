"""What the tables of samples share: the options `by` and `name`, and sums with their shares."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from itttrace import units
from itttrace.analysis import Analysis
from itttrace.analysis.samples.owners import owning_layers, owning_stages, owning_tasks
from itttrace.errors import Error, Unavailable
from itttrace.tables.selection import matcher
from itttrace.trace import Trace

OWNERS = ("stage", "layer", "task", "thread")
GROUPINGS = (*OWNERS, "module")
MEASURES = ("cpu_ns", "clockticks", "instructions")  # the first that was taken ranks the rows


@dataclass(frozen=True)
class Selection:
    samples: pd.DataFrame
    keys: list[str]  # the columns that name each sample's owner, the most telling last


def selected(analysis: Analysis, by: str | None, name: str | None) -> Selection:
    """The samples of the owners that match `name`. Without a kind of owner, all samples."""
    trace = analysis.trace
    if by is not None and by not in GROUPINGS:
        raise Error(f"cannot group samples by {by!r}: choose from {', '.join(GROUPINGS)}")
    samples = _all_samples(trace)
    if by is None or by not in OWNERS:
        return Selection(samples, [])
    if by in samples:  # a report that was grouped so
        return Selection(samples[matching(samples[by], name)], [by])
    if "time_ns" not in samples:
        raise Unavailable(
            f"{trace.run.path} does not say in which {by} a function ran: give the result directory"
        )
    if by == "thread":
        return _by_thread(trace, samples, name)

    owners = _owners(analysis, samples, by, name)
    if name is not None:
        owners = owners.dropna(subset=by)
        owners = owners[matching(owners[by], name)]
    owners = owners.fillna({by: f"[Outside any {by}]"})
    return Selection(owners.join(samples), list(owners.columns))


def matching(names: pd.Series[str], pattern: str | None) -> pd.Series[bool]:
    matches = matcher(pattern)
    return names.isin([name for name in names.unique() if matches(name)])


def totals(trace: Trace, samples: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Sums for each key, largest first. `share` is of everything sampled, whatever was selected."""
    measures = [measure for measure in MEASURES if measure in samples]
    leading = measures[0]
    frame = samples.groupby(keys, dropna=False, sort=False)[measures].sum().reset_index()
    frame = frame.sort_values(leading, ascending=False, kind="stable", ignore_index=True)
    if "cpu_ns" not in frame:
        frame.insert(len(keys), "cpu_ns", pd.Series(dtype="Int64"))
    whole = _all_samples(trace)[leading].sum() + trace.profile.unlisted_ns
    frame.insert(len(keys) + 1, "share", frame[leading].astype(float) / (whole or np.nan))
    return frame


def unlisted_notes(trace: Trace) -> list[str]:
    if not trace.profile.unlisted_ns:
        return []
    unlisted = units.duration(trace.profile.unlisted_ns)
    return [f"{unlisted} is in functions that the summary leaves out."]


def _all_samples(trace: Trace) -> pd.DataFrame:
    if trace.profile.samples is None:
        why = trace.profile.missing or "VTune takes them, as with `itttrace run --collector vtune`"
        raise Unavailable(f"{trace.run.path} has no sampled functions: {why}")
    return trace.profile.samples


def _by_thread(trace: Trace, samples: pd.DataFrame, name: str | None) -> Selection:
    threads = zip(samples["pid"], samples["tid"], strict=True)
    samples = samples.assign(thread=[trace.threads.get(thread, "") for thread in threads])
    is_named = matching(samples["thread"], name) | matching(samples["tid"].astype(str), name)
    return Selection(samples[is_named], ["pid", "tid", "thread"])


def _owners(analysis: Analysis, samples: pd.DataFrame, by: str, name: str | None) -> pd.DataFrame:
    trace = analysis.trace
    if by == "stage":
        return owning_stages(trace, samples, analysis.stage_spans)
    if by == "layer":
        return owning_layers(trace, samples, analysis.layer_events)
    # Only the named tasks compete, so that a task's samples include those of the tasks inside it.
    matches = matcher(name)
    return owning_tasks(trace, samples, trace.select(lambda label: matches(label.name)))
