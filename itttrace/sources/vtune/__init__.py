"""A VTune result directory, read without VTune and without changing it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from itttrace import layout, vtune_tool
from itttrace.errors import Error
from itttrace.sources import facts
from itttrace.sources.vtune import circumstances, finalize, paths, pauses, samples, tasks, threads
from itttrace.sources.vtune.connection import opened
from itttrace.trace import Run, Trace
from itttrace.units import duration


def recognises(path: Path) -> bool:
    return bool(paths.results(path))


def read(path: Path, facts_folders: Sequence[Path] = ()) -> Trace:
    """`facts_folders` are searched for the probe's facts before the usual ones."""
    result = _only_result(path)
    trace = Trace(Run(result, "VTune result"))
    if database := paths.database(result):
        _read_database(trace, database)
    else:
        with finalize.finalized_copy(result) as database:
            _read_database(trace, database)
        trace.notices.append(
            "A copy of this result was finalized. "
            f"To do that once and for all: {finalize.command(result)}."
        )
    if paused_ns := sum(end - start for start, end in trace.paused):
        trace.notices.append(f"Collection was paused for {duration(paused_ns)}.")
    if trace.profile.samples is None:
        trace.notices.append(f"No sampled functions: {trace.profile.missing}.")
    circumstances.describe(trace, result)

    inside = result / layout.FACTS
    beside = result.resolve().parent / layout.FACTS
    facts.attach(trace, [*facts_folders, inside, beside, vtune_tool.wrapped_facts()])
    return trace


def _only_result(path: Path) -> Path:
    results = paths.results(path)
    if len(results) > 1:
        raise Error(f"{path} holds {len(results)} VTune results: name one, such as {results[0]}")
    return results[0] if results else path


def _read_database(trace: Trace, path: Path) -> None:
    with opened(path) as database:
        trace.run.start_unix_ns = database.start_unix_ns
        trace.run.duration_ns = database.duration_ns
        threads.read(trace, database)
        tasks.read(trace, database, launched_pid=trace.run.pid or 0)
        trace.paused = pauses.merged(database)
        samples.read(trace, database)
