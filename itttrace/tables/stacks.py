"""The call stacks that VTune sampled."""

from __future__ import annotations

from collections.abc import Iterable

from itttrace.analysis import Analysis
from itttrace.analysis.samples.stacks import call_stack
from itttrace.errors import Error, Unavailable
from itttrace.tables.sampled import OWNERS, selected, totals, unlisted_notes
from itttrace.tables.selection import matcher
from itttrace.tables.table import Table


def stacks(analysis: Analysis, by: str | None = None, name: str | None = None) -> Table:
    """The self time of each call stack. The options are those of `functions`."""
    trace = analysis.trace
    if by == "module":
        raise Error(f"stacks cross modules: group them by {', '.join(OWNERS)}")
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


def joined(names: Iterable[str]) -> str:
    """A stack as flame graph tools spell it, root first."""
    return ";".join(name.replace(";", ":") for name in names)
