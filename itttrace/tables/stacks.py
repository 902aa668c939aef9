"""The call stacks that were sampled: by VTune, or else Python's."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import PureWindowsPath

from itttrace.analysis import Analysis
from itttrace.analysis.samples.stacks import call_stack
from itttrace.errors import Error, Unavailable
from itttrace.tables import sampled
from itttrace.tables.sampled import OWNERS, selected, totals, unlisted_notes
from itttrace.tables.selection import matcher
from itttrace.tables.table import Table
from itttrace.trace.python_stacks import NO_CALLER, Origin, PythonFrame


def stacks(analysis: Analysis, by: str | None = None, name: str | None = None) -> Table:
    """The self time of each call stack. The options are those of `functions`."""
    trace = analysis.trace
    if by == "module":
        raise Error(f"stacks cross modules: group them by {', '.join(OWNERS)}")
    if sampled.is_pythons(trace):
        return _pythons(analysis, by, name)
    selection = selected(analysis, by, name)
    samples = selection.samples
    if trace.profile.flat or "cpu_ns" not in samples:
        raise Unavailable(
            f"{trace.run.path} has no call stacks with CPU times: give the result directory, "
            "or the output of `vtune -report top-down` or `-report callstacks`"
        )

    holds_function = matcher(name if by is None else None)
    spelled = {}
    for innermost in samples["frame"].unique().tolist():
        functions = call_stack(trace.profile.frames, innermost)
        if any(map(holds_function, functions)):
            spelled[innermost] = joined(functions)
    samples = samples[samples["frame"].isin(list(spelled))]
    samples = samples.assign(stack=samples["frame"].map(spelled))

    frame = totals(trace, samples, [*selection.keys, "stack"])
    brief = [*selection.keys[-1:], "stack", "cpu_ns", "share"]
    return Table(frame[frame["cpu_ns"] > 0], brief, unlisted_notes(trace))


def _pythons(analysis: Analysis, by: str | None, name: str | None) -> Table:
    selection = selected(analysis, by, name)
    frames = analysis.python_profile.frames
    holds_function = matcher(None if selection.keys else name)
    spelled = {}
    for innermost in selection.samples["frame"].unique().tolist():
        path = _path(frames, innermost)
        if any(holds_function(frame.function) for frame in path):
            spelled[innermost] = joined(title(frame, with_line=by == "line") for frame in path)
    samples = selection.samples[selection.samples["frame"].isin(list(spelled))]
    samples = samples.assign(stack=samples["frame"].map(spelled))

    groups = samples.groupby([*selection.keys, "stack"], dropna=False, observed=True)
    frame = sampled.with_wall_shares(analysis, groups["self_ns"].sum().reset_index())
    brief = [*selection.keys[-1:], "stack", "self_ns", "share"]
    return Table(frame, brief, sampled.python_notes(analysis, by))


def _path(frames: list[PythonFrame], row: int) -> list[PythonFrame]:
    """Root first."""
    path = []
    while row != NO_CALLER:
        path.append(frames[row])
        row = frames[row].caller
    return path[::-1]


def title(frame: PythonFrame, with_line: bool = False) -> str:
    """Such as "nms (video.py)" or "norm (numpy.linalg)"."""
    if not frame.file:
        return frame.function
    place = frame.module
    if frame.origin is Origin.USER and not frame.file.endswith("__init__.py"):
        place = PureWindowsPath(frame.file).name  # which takes either slash
    if with_line:
        place += f":{frame.line}"
    return f"{frame.function} ({place})"


def joined(names: Iterable[str]) -> str:
    """A stack as flame graph tools spell it, root first."""
    return ";".join(name.replace(";", ":") for name in names)
