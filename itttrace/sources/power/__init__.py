"""The logs of Intel PCM, turbostat, Intel Power Gadget, GPU monitors and external power meters.

Each format is a module that turns lines into a `Log`. What follows is the same for all of them:
`clock` places the log in the run, and `series` makes a counter of each domain.
"""

from __future__ import annotations

import unicodedata
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Protocol

import numpy as np

from itttrace.errors import Error
from itttrace.sources import lookalikes, text
from itttrace.sources.power import (
    clock,
    gadget,
    interleaving,
    lacks,
    layout,
    meter,
    pcm,
    series,
    turbostat,
)
from itttrace.sources.power.log import Epoch, Log, Times, Untimed
from itttrace.trace import Run, Series, Trace


class Format(Protocol):
    """What the module of a format defines."""

    def recognises(self, lines: list[str]) -> bool: ...

    def parse(self, path: Path, lines: list[str]) -> Log: ...


FORMATS: tuple[Format, ...] = (pcm, turbostat, gadget, meter)  # asked in this order
ANY_LOG = (
    "give the log of Intel PCM, turbostat, Intel Power Gadget, nvidia-smi or xpu-smi, "
    "or a CSV with the columns `time` and `watts`"
)


def recognises(path: Path) -> bool:
    lines = _lines(text.head(path))
    return any(form.recognises(lines) for form in FORMATS)


def near_miss(path: Path) -> str | None:
    return lacks.describe(_lines(text.head(path)))


def read(path: Path) -> Trace:
    """A log alone: the run is the time that it covers."""
    log = _parse(path)
    trace = Trace(Run(path, log.source), unavailable=log.unavailable)
    if isinstance(log.times, Untimed):
        trace.untimed.update(series.totals(log))
        trace.notices.append(f"{path.name} {log.times.why}.")
    else:
        _fill_timeline(trace, log, log.times)
    trace.notices.extend(log.notices)
    return trace


def attach(
    trace: Trace, path: str | PathLike[str], offset: float | None, timezone: str | None
) -> None:
    """Add the part of a log that overlaps the run."""
    path = Path(path)
    try:
        log = _parse(path)
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror or error}") from None
    start_ns = _start_ns(trace)
    end_ns = _end_ns(trace)
    edges = clock.on_run(log, trace.run, end_ns, offset, timezone)
    taken = {counter.name for counter in trace.counters if counter.unit}
    for whole in series.of_domains(log, edges):
        counter = _between(whole, start_ns, end_ns)
        if counter.name in taken:
            counter.name += f" ({path.name})"
        trace.counters.append(counter)
    trace.unavailable.update(log.unavailable)
    trace.notices.extend(log.notices)


def _parse(path: Path) -> Log:
    container = lookalikes.container(path)
    if container:
        raise Error(f"{path} is not a power log: {container}")
    lines = _lines(text.read_text(path))
    for form in FORMATS:
        if form.recognises(lines):
            return form.parse(path, lines)
    # Two columns without a header are a log only because the user says so.
    table = layout.by_header(lines) or layout.without_header(lines)
    if table is None:
        raise Error(f"{path} is not a power log: {lacks.describe(lines) or ANY_LOG}")
    return meter.parse_table(path, lines, table)


def _lines(content: str) -> list[str]:
    """With plain forms for full-width digits and no-break spaces."""
    return unicodedata.normalize("NFKC", content).split("\n")


def _fill_timeline(trace: Trace, log: Log, times: Times) -> None:
    edges = log.edges(times.preferred)
    start_ns = int(edges.min())
    domains = [_from_first_reading(own) for own in series.of_domains(log, edges - start_ns)]
    trace.counters.extend(domains)
    trace.run.duration_ns = max(int(own.time_ns[-1]) for own in domains)
    if times.epoch is Epoch.UNIX:
        trace.run.start_unix_ns = start_ns
    if log.rows_are_intervals and log.first_interval_ns is None:
        trace.notices.append(
            f"{log.path.name} does not say when its first interval began: took the usual length."
        )


def _from_first_reading(counter: Series) -> Series:
    """Devices are read one after another. Their lag is no time for which energy is to be added."""
    lag_ns = counter.time_ns[0]
    if len(counter.time_ns) < 2 or not 0 < lag_ns <= interleaving.LONGEST_QUERY_NS:
        return counter
    if lag_ns * interleaving.CLEARLY > np.median(np.diff(counter.time_ns)):
        return counter
    return replace(counter, time_ns=counter.time_ns - lag_ns)


def _start_ns(trace: Trace) -> int:
    """The idle baseline, if there is one, lies before time 0."""
    if not trace.idle:
        return 0
    idle_start_ns, _ = trace.idle
    return idle_start_ns


def _end_ns(trace: Trace) -> int:
    if trace.run.duration_ns is not None:
        return trace.run.duration_ns
    ends = [int(spans.end.max()) for spans in trace.spans()]
    if not ends:
        raise Error(
            f"{trace.run.path} has no timeline to place a power log on: report the log by itself"
        )
    return max(ends)


def _between(counter: Series, start_ns: int, end_ns: int) -> Series:
    """One sample on either side stays, so that the run's edges lie between two samples."""
    before = int(np.searchsorted(counter.time_ns, start_ns, "right")) - 1
    after = int(np.searchsorted(counter.time_ns, end_ns))
    kept = slice(max(before, 0), after + 1)
    value = counter.value[kept]
    if counter.unit == "joules":
        value = value - value[0]
    return replace(counter, time_ns=counter.time_ns[kept], value=value)
