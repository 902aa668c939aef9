"""A file's events as the spans of host threads, which is all that the format itself knows."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from itttrace import units
from itttrace.errors import Error
from itttrace.sources.chrome import stream
from itttrace.sources.chrome.timeline import UNUSABLE, Timeline
from itttrace.trace import Metadata, Run, Trace


def read_events(path: Path) -> Trace:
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
    return trace
