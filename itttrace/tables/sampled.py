"""What the tables of samples share: the options `by` and `name`, and sums with their shares."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from itttrace import units, vocabulary
from itttrace.analysis import Analysis
from itttrace.analysis.samples.owners import owning_layers, owning_stages, owning_tasks, workers
from itttrace.errors import Error, Unavailable
from itttrace.tables.selection import matcher
from itttrace.trace import Trace
from itttrace.trace.spans import Label

OWNERS = ("stage", "layer", "task", "thread")
GROUPINGS = (*OWNERS, "module", "line")
MEASURES = ("cpu_ns", "clockticks", "instructions")  # the first that was taken ranks the rows
HOW_TO_SAMPLE = (
    "`itttrace run` samples a Python that lasts long enough, "
    "and `itttrace run --collector vtune` native code too"
)


@dataclass(frozen=True)
class Selection:
    samples: pd.DataFrame
    keys: list[str]  # the columns that name each sample's owner, the most telling last


def is_pythons(trace: Trace) -> bool:
    """Whether the samples are of Python's stacks, in wall time. VTune's are in CPU time."""
    return trace.profile.samples is None and bool(trace.python_stacks.threads)


def selected(analysis: Analysis, by: str | None, name: str | None) -> Selection:
    """The samples of the owners that match `name`. Without a kind of owner, all samples."""
    trace = analysis.trace
    if by is not None and by not in GROUPINGS:
        raise Error(f"cannot group samples by {by!r}: choose from {', '.join(GROUPINGS)}")
    samples = _python_samples(analysis, by) if is_pythons(trace) else _all_samples(trace)
    if by == "line" and not is_pythons(trace):
        raise Unavailable(f"{trace.run.path} has no lines: only Python's stacks have them")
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


def with_wall_shares(analysis: Analysis, frame: pd.DataFrame) -> pd.DataFrame:
    """Rows of Python's, largest first. `share` is of all but idle time, or of the row's thread."""
    samples = analysis.python_profile.samples
    order = {"self_ns": False, "total_ns": False}
    if "tid" in frame:
        thread_ns = samples.groupby(["pid", "tid"])["self_ns"].sum().rename("whole")
        whole = frame[["pid", "tid"]].join(thread_ns, on=["pid", "tid"])["whole"].to_numpy()
        order = {"idle": True, **order}
    else:
        whole = samples.loc[~samples["idle"], "self_ns"].sum()
    frame = frame.assign(share=frame["self_ns"] / whole, cpu_ns=pd.Series(dtype="Int64"))
    columns = [column for column in order if column in frame]
    ascending = [order[column] for column in columns]
    return frame.sort_values(columns, ascending=ascending, kind="stable", ignore_index=True)


def python_notes(analysis: Analysis, by: str | None) -> list[str]:
    if by == "thread":
        return ["Sampled wall time. A share is of its thread's."]
    samples = analysis.python_profile.samples
    threads = len(samples.loc[~samples["idle"], ["pid", "tid"]].drop_duplicates())
    note = "Sampled wall time"
    if threads > 1:
        note += f", summed over {threads:,} threads"
    if idle_ns := samples.loc[samples["idle"], "self_ns"].sum():
        note += f", without {units.duration(idle_ns)} of idle threads (see --by thread)"
    return [f"{note}."]


def unlisted_notes(trace: Trace) -> list[str]:
    if not trace.profile.unlisted_ns:
        return []
    unlisted = units.duration(trace.profile.unlisted_ns)
    return [f"{unlisted} is in functions that the summary leaves out."]


def _all_samples(trace: Trace) -> pd.DataFrame:
    if trace.profile.samples is None:
        why = trace.profile.missing or HOW_TO_SAMPLE
        raise Unavailable(f"{trace.run.path} has no sampled functions: {why}")
    return trace.profile.samples


def _python_samples(analysis: Analysis, by: str | None) -> pd.DataFrame:
    samples = analysis.python_profile.samples
    return samples if by == "thread" else samples[~samples["idle"]]


def _by_thread(trace: Trace, samples: pd.DataFrame, name: str | None) -> Selection:
    threads = zip(samples["pid"], samples["tid"], strict=True)
    samples = samples.assign(thread=[trace.threads.get(thread, "") for thread in threads])
    is_named = matching(samples["thread"], name) | matching(samples["tid"].astype(str), name)
    keys = ["pid", "tid", "thread"]
    if "idle" in samples:
        keys.insert(2, "idle")
    return Selection(samples[is_named], keys)


def _owners(analysis: Analysis, samples: pd.DataFrame, by: str, name: str | None) -> pd.DataFrame:
    trace = analysis.trace
    if by in ("stage", "layer"):
        helping = set() if is_pythons(trace) else workers(trace, samples)
        if by == "stage":
            return owning_stages(trace, samples, analysis.stage_spans, helping)
        return owning_layers(trace, samples, analysis.layer_events, helping)
    # Only the named tasks compete, so that a task's samples include those of the tasks inside it.
    matches = matcher(name)

    def competes(label: Label) -> bool:
        if name is None and is_pythons(trace):  # OpenVINO's own tasks hold no Python
            return vocabulary.is_users(label.domain)
        return matches(label.name)

    return owning_tasks(trace, samples, trace.select(competes))
