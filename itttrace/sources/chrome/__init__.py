"""Chrome trace JSON, as SEAPI, unitrace and many others write it."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from itttrace import layout, units, vtune_tool
from itttrace.errors import Error
from itttrace.sources import facts
from itttrace.sources.chrome import stream
from itttrace.sources.chrome.timeline import UNUSABLE, Timeline
from itttrace.trace import Metadata, Run, Trace


def recognises(path: Path) -> bool:
    return path.is_file() and stream.has_events(path)


def read(path: Path) -> Trace:
    trace = Trace(Run(path, "Chrome trace"))
    timeline = Timeline(trace)
    unusable = 0
    for event in stream.events(path, trace.notices):
        try:
            timeline.add(event)
        except UNUSABLE:
            unusable += 1
    if unusable:
        left_out = units.plural(unusable, "event")
        trace.notices.append(f"Left out: {left_out} without a valid time or value.")
    if timeline.is_empty():
        raise Error(
            f"{path} is a Chrome trace without one whole event that has a time: record it again"
        )
    timeline.finish()

    def metadata() -> Iterator[Metadata]:
        """Read again on request: arguments can be most of a trace."""
        for event in stream.events(path, notices=[]):
            yield from timeline.arguments(event)

    trace.metadata = metadata
    facts.attach(trace, [path.parent / layout.FACTS, vtune_tool.wrapped_facts()])
    return trace
