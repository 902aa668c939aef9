"""The functions and call stacks that VTune sampled."""

from __future__ import annotations

import re

import pandas as pd

from itttrace import units
from itttrace.errors import Error, Unavailable
from itttrace.old_analysis import sample_owners
from itttrace.old_analysis.selection import matcher
from itttrace.trace import Trace
from itttrace.trace.samples import Frame

GROUPS = ("stage", "layer", "task", "thread", "module")
MEASURES = ("cpu_ns", "clockticks", "instructions")
# What VTune loads into the program: its collectors, and Pin with the libraries that Pin brings.
OVERHEAD = re.compile(
    r"lib(dwarf|pin\d*dwarf|c-dynamic|m-dynamic|xed)\.so|(lib)?(tpsstool|ittnotify_collector)\.(so|dll)"
    r"|pinbin|pinvm\.dll|amplxe-.*",
    re.IGNORECASE,
)


def functions(trace: Trace, by: str | None = None, name: str | None = None) -> pd.DataFrame:
    """Self time of each function, or of each function in each stage, layer, task or thread, or of each module.

    `name` selects among what `by` names, and otherwise among the functions.
    """
    samples, keys = _samples(trace, by, name)
    frames = pd.DataFrame(trace.profile.frames, columns=list(Frame._fields)).iloc[samples["frame"]]
    samples = samples.assign(function=frames["function"].to_numpy(), module=frames["module"].to_numpy())
    table = _totals(trace, samples, ["module"] if by == "module" else [*keys, "function", "module"])
    if name is not None and by in (None, "module"):
        table = table[table[by or "function"].map(matcher(name)).astype(bool)].reset_index(drop=True)
    table["overhead"] = table["module"].map(lambda module: bool(OVERHEAD.fullmatch(module))).astype(bool)
    table["module"] = table["module"].mask(table["module"] == "")
    if own := table.loc[table["overhead"], "cpu_ns"].sum():
        table.attrs["notes"].append(f"{units.duration(own)} is VTune's own overhead.")
    hidden = {"pid", "domain", "clockticks" if "cpu_ns" in samples else "", "instructions", "" if own else "overhead"}
    table.attrs["brief"] = [column for column in table if column not in hidden]
    return table


def stacks(trace: Trace, by: str | None = None, name: str | None = None) -> pd.DataFrame:
    """Self time of each call stack: its functions, root first, joined by ";". The options are those of `functions`."""
    if by == "module":
        raise Error(f"stacks cross modules: group them by {', '.join(GROUPS[:-1])}")
    samples, keys = _samples(trace, by, name)
    if trace.profile.flat or "cpu_ns" not in samples:
        raise Unavailable(
            f"{trace.run.path} has no call stacks with CPU times: give the result directory, "
            "or the output of `vtune -report top-down` or `-report callstacks`"
        )
    frames = trace.profile.frames
    paths = {frame: _path(frames, frame) for frame in samples["frame"].unique().tolist()}
    if name is not None and by is None:
        samples = samples[
            samples["frame"].isin([frame for frame, path in paths.items() if any(map(matcher(name), path))])
        ]
    joined = {frame: ";".join(function.replace(";", ":") for function in path) for frame, path in paths.items()}
    table = _totals(trace, samples.assign(stack=samples["frame"].map(joined)), [*keys, "stack"])
    table = table[table["cpu_ns"] > 0]
    table.attrs["brief"] = [*keys[-1:], "stack", "cpu_ns", "share"]
    return table


def _samples(trace: Trace, by: str | None, name: str | None) -> tuple[pd.DataFrame, list[str]]:
    """The samples, and the columns added to them that say which `by` each belongs to."""
    if by is not None and by not in GROUPS:
        raise Error(f"cannot group samples by {by!r}: choose from {', '.join(GROUPS)}")
    samples = trace.profile.samples
    if samples is None:
        reason = trace.profile.missing or "VTune takes them, as with `itttrace run --collector vtune`"
        raise Unavailable(f"{trace.run.path} has no sampled functions: {reason}")
    if by is None or by == "module":
        return samples, []
    wanted = matcher("*" if name is None else name)
    if by in samples:
        return samples[samples[by].map(wanted).astype(bool)], [by]
    if "time_ns" not in samples:
        raise Unavailable(f"{trace.run.path} does not say in which {by} a function ran: give the result directory")
    owners = sample_owners.owners(trace, samples, by, wanted)
    if name is not None:
        owners = owners.dropna(subset=by)
    owners[by] = owners[by].fillna(f"[Outside any {by}]")
    return owners.join(samples.drop(columns=owners.columns, errors="ignore")), list(owners.columns)


def _totals(trace: Trace, samples: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Sums for each key, largest first. `share` is of everything sampled, whatever was selected."""
    profile = trace.profile
    assert profile.samples is not None
    measures = [measure for measure in MEASURES if measure in samples]
    table = samples.groupby(keys, dropna=False, sort=False)[measures].sum().reset_index()
    table = table.sort_values(measures[0], ascending=False, kind="stable", ignore_index=True)
    total = profile.samples[measures[0]].sum() + profile.unlisted_ns
    if "cpu_ns" not in table:
        table.insert(len(keys), "cpu_ns", pd.Series(dtype="Int64"))
    table.insert(len(keys) + 1, "share", table[measures[0]].astype(float) / (total or float("nan")))
    table.attrs["notes"] = []
    if profile.unlisted_ns:
        table.attrs["notes"].append(
            f"{units.duration(profile.unlisted_ns)} is in functions that the summary leaves out."
        )
    return table


def _path(frames: list[Frame], frame: int) -> list[str]:
    path = []
    while frame >= 0:
        function, _, frame = frames[frame]
        path.append(function)
    return path[::-1]
