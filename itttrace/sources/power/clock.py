"""Placing a power log on the clock of a run."""

from __future__ import annotations

import re
from datetime import datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from itttrace.errors import Error
from itttrace.sources.power.log import Log
from itttrace.sources.power.stamps import DAY_NS
from itttrace.trace import Run
from itttrace.trace.spans import Ints

UTC_OFFSET = re.compile(r"(?:UTC|GMT|Z)?(?:([-+])([01]?\d)(?::?([0-5]\d))?)?", re.IGNORECASE)
MAX_OFFSET_S = 4e9


def on_run(log: Log, run: Run, end_ns: int, offset: float | None, zone_name: str | None) -> Ints:
    """The log's edges in the run's time. Refuses a log that does not overlap the run."""
    zone = _zone(zone_name)
    if log.times is None:
        raise Error(f"{log.path} cannot be placed in the run, because it {log.lacks}")
    kind, readings = log.times.kind, [log.edges(reading) for reading in log.times.readings]
    if offset is not None:
        if not abs(offset) < MAX_OFFSET_S:
            raise Error(f"--power-offset {offset} is out of range: give the seconds from the run's start to the log's")
        edges: Ints = readings[0] - (0 if kind == "elapsed" else readings[0].min()) + round(offset * 1e9)
        if not _overlaps(edges, end_ns):
            raise Error(
                f"{log.path} does not overlap the run: with that --power-offset it covers {edges.min() / 1e9:,.3f} s "
                f"to {edges.max() / 1e9:,.3f} s, and the run 0 s to {end_ns / 1e9:,.3f} s"
            )
        return edges
    if kind == "elapsed" or run.start_unix_ns is None:
        lacking = f"{log.path} counts time from its own start" if kind == "elapsed" else f"{run.path} has no start time"
        raise Error(f"{lacking}: add --power-offset SECONDS, how long after the run the log began (negative if before)")

    # The zone's offset at the time of the run: a log's clock is not followed across a change to summer time.
    start = datetime.fromtimestamp(run.start_unix_ns / 1e9, timezone.utc).astimezone(zone)
    shift = 0 if kind == "unix" else round((start.utcoffset() or timedelta()).total_seconds()) * 10**9
    placed = [reading - shift - run.start_unix_ns for reading in readings]
    if kind == "time of day":  # of whichever day is nearest
        placed = [edges - round(int(edges[len(edges) // 2] - end_ns // 2) / DAY_NS) * DAY_NS for edges in placed]
    edges = min(placed, key=lambda edges: abs(int(edges[0])))
    if not _overlaps(edges, end_ns):
        remedy = "--power-offset" if kind == "unix" else "--power-timezone or --power-offset"
        raise Error(
            f"{log.path} does not overlap the run: it covers {_period(start, edges.min(), edges.max())}, and the run "
            f"{_period(start, 0, end_ns)} ({start:UTC%z}). If its clock differs, give {remedy}"
        )
    if kind != "unix" and zone is None:
        log.notices.append(f"{log.path.name} names no time zone: took {start:UTC%z}; --power-timezone gives another.")
    return edges


def _overlaps(edges: Ints, end_ns: int) -> bool:
    return bool(edges.max() > 0 and edges.min() < end_ns)


def _period(start: datetime, first_ns: int, last_ns: int) -> str:
    first, last = (start + timedelta(microseconds=int(ns) // 1000) for ns in (first_ns, last_ns))
    return " to ".join(f"{moment:%Y-%m-%d %H:%M:%S.%f}"[:-3] for moment in (first, last))


def _zone(name: str | None) -> tzinfo | None:
    """None stands for this machine's."""
    if not name:
        return None
    if fixed := UTC_OFFSET.fullmatch(name.strip()):
        sign, hours, minutes = fixed.groups("0")
        return timezone(timedelta(hours=int(hours), minutes=int(minutes)) * (-1 if sign == "-" else 1))
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise Error(f"there is no time zone {name!r}: give a name such as Europe/Berlin, or +02:00") from None
