"""The logs of Intel PCM, turbostat and external power meters."""

from __future__ import annotations

import unicodedata
from os import PathLike
from pathlib import Path

import numpy as np

from itttrace.errors import Error
from itttrace.sources import text
from itttrace.sources.power import clock, meter, pcm, turbostat
from itttrace.sources.power.log import Log
from itttrace.trace import Run, Trace

FORMATS = (pcm, turbostat, meter)  # asked in this order


def recognises(path: Path) -> bool:
    lines = _lines(text.head(path))
    return any(form.recognises(lines) for form in FORMATS)


def read(path: Path) -> Trace:
    """A log alone: the run is the time that it covers."""
    log = _parse(path)
    trace = Trace(Run(path, log.source), unavailable=log.unavailable)
    if log.times is None:
        trace.untimed.update(log.untimed())
        trace.notices.append(f"{path.name} {log.lacks}.")
    else:
        edges = log.edges(log.times.readings[0])
        trace.counters.extend(log.series(edges - edges.min()))
        trace.run.duration_ns = int(np.ptp(edges))
        if log.intervals and log.first_ns is None:
            trace.notices.append(f"{path.name} does not say when its first interval began: took the usual length.")
        trace.run.start_unix_ns = int(edges.min()) if log.times.kind == "unix" else None
    trace.notices.extend(log.notices)
    return trace


def attach(trace: Trace, path: str | PathLike[str], offset: float | None, timezone: str | None) -> None:
    """Add the part of a log that overlaps the run."""
    path = Path(path)
    try:
        log = _parse(path)
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror or error}") from None
    start, end = trace.idle[0] if trace.idle else 0, _end(trace)
    time_ns = clock.on_run(log, trace.run, end, offset, timezone)
    taken = {series.name for series in trace.counters if series.unit}
    for series in log.series(time_ns):
        # One sample on either side stays, so that the run's edges lie between two samples.
        first, last = np.searchsorted(series.time_ns, start, "right") - 1, np.searchsorted(series.time_ns, end) + 1
        series.time_ns, series.value = series.time_ns[max(first, 0) : last], series.value[max(first, 0) : last]
        if series.unit == "joules":
            series.value = series.value - series.value[0]
        if series.name in taken:
            series.name += f" ({path.name})"
        trace.counters.append(series)
    trace.unavailable.update(log.unavailable)
    trace.notices.extend(log.notices)


def _parse(path: Path) -> Log:
    lines = _lines(text.read_text(path))
    form = next((form for form in (pcm, turbostat) if form.recognises(lines)), meter)
    log: Log = form.parse(path, lines)
    return log


def _lines(content: str) -> list[str]:
    """With plain forms for full-width digits and no-break spaces."""
    return unicodedata.normalize("NFKC", content).split("\n")


def _end(trace: Trace) -> int:
    if trace.run.duration_ns is not None:
        return trace.run.duration_ns
    end = max((int(spans.end.max()) for spans in trace.spans()), default=None)
    if end is None:
        raise Error(f"{trace.run.path} has no timeline to place a power log on: report the log by itself")
    return end
