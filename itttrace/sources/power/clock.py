"""Placing a power log on the clock of a run."""

from __future__ import annotations

import re
from datetime import datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from itttrace.errors import Error
from itttrace.sources.power.log import DAY_NS, SECOND_NS, Epoch, Log, Times, Untimed
from itttrace.trace import Run
from itttrace.trace.spans import Ints

UTC_OFFSET = re.compile(
    r"(?:UTC|GMT|Z)?(?:(?P<sign>[-+])(?P<hours>[01]?\d)(?::?(?P<minutes>[0-5]\d))?)?",
    re.IGNORECASE,
)
MAX_OFFSET_SECONDS = 4e9  # so that a time still fits in 64 bits of ns
ADD_AN_OFFSET = (
    "add --power-offset SECONDS, how long after the run the log began (negative if before)"
)


def on_run(log: Log, run: Run, end_ns: int, offset: float | None, zone_name: str | None) -> Ints:
    """The log's edges in the run's time. Refuses a log that does not overlap the run."""
    zone = _zone(zone_name)
    if isinstance(log.times, Untimed):
        raise Error(f"{log.path} cannot be placed in the run, because it {log.times.why}")
    if offset is not None:
        return _by_offset(log, log.times, offset, end_ns)
    if log.times.epoch is Epoch.LOG_START:
        raise Error(f"{log.path} counts time from its own start: {ADD_AN_OFFSET}")
    if run.start_unix_ns is None:
        raise Error(f"{run.path} has no start time: {ADD_AN_OFFSET}")
    return _by_clock(log, log.times, run.start_unix_ns, end_ns, zone)


def _by_offset(log: Log, times: Times, offset: float, end_ns: int) -> Ints:
    if not abs(offset) < MAX_OFFSET_SECONDS:  # which also refuses NaN
        raise Error(
            f"--power-offset {offset} is out of range: "
            "give the seconds from the run's start to the log's"
        )
    edges = log.edges(times.preferred)
    if times.epoch is not Epoch.LOG_START:
        edges = edges - edges.min()
    edges = edges + round(offset * SECOND_NS)
    if not _overlaps(edges, end_ns):
        raise Error(
            f"{log.path} does not overlap the run: with that --power-offset it covers "
            f"{_seconds(edges.min())} to {_seconds(edges.max())}, "
            f"and the run 0 s to {_seconds(end_ns)}"
        )
    return edges


def _by_clock(log: Log, times: Times, start_unix_ns: int, end_ns: int, zone: tzinfo | None) -> Ints:
    start = datetime.fromtimestamp(start_unix_ns / SECOND_NS, timezone.utc).astimezone(zone)
    knows_its_zone = times.epoch is Epoch.UNIX
    origin_ns = start_unix_ns
    if not knows_its_zone:
        # As at the time of the run: a log's clock is not followed across a change to summer time.
        origin_ns += _utc_offset_ns(start)

    placings = [log.edges(reading) - origin_ns for reading in times.readings]
    if times.epoch is Epoch.MIDNIGHT:
        placings = [_on_nearest_day(edges, end_ns) for edges in placings]
    edges = min(placings, key=_distance_from_start)

    if not _overlaps(edges, end_ns):
        remedy = "--power-offset" if knows_its_zone else "--power-timezone or --power-offset"
        raise Error(
            f"{log.path} does not overlap the run: "
            f"it covers {_moment(start, edges.min())} to {_moment(start, edges.max())}, "
            f"and the run {_moment(start, 0)} to {_moment(start, end_ns)} ({start:UTC%z}). "
            f"If its clock differs, give {remedy}"
        )
    if not knows_its_zone and zone is None:
        log.notices.append(
            f"{log.path.name} names no time zone: took {start:UTC%z}; "
            "--power-timezone gives another."
        )
    return edges


def _utc_offset_ns(moment: datetime) -> int:
    offset = moment.utcoffset() or timedelta()
    return round(offset.total_seconds()) * SECOND_NS


def _on_nearest_day(edges: Ints, end_ns: int) -> Ints:
    middle_of_log = int(edges[len(edges) // 2])
    middle_of_run = end_ns // 2
    days_apart = round((middle_of_log - middle_of_run) / DAY_NS)
    return edges - days_apart * DAY_NS


def _distance_from_start(edges: Ints) -> int:
    return abs(int(edges[0]))


def _overlaps(edges: Ints, end_ns: int) -> bool:
    return bool(edges.max() > 0 and edges.min() < end_ns)


def _seconds(time_ns: int) -> str:
    return f"{time_ns / SECOND_NS:,.3f} s"


def _moment(start: datetime, time_ns: int) -> str:
    moment = start + timedelta(microseconds=int(time_ns) // 1000)
    return moment.replace(tzinfo=None).isoformat(" ", "milliseconds")


def _zone(name: str | None) -> tzinfo | None:
    """None stands for this machine's."""
    if not name:
        return None
    fixed = UTC_OFFSET.fullmatch(name.strip())
    if fixed:
        offset = timedelta(hours=int(fixed["hours"] or 0), minutes=int(fixed["minutes"] or 0))
        return timezone(-offset if fixed["sign"] == "-" else offset)
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise Error(
            f"there is no time zone {name!r}: give a name such as Europe/Berlin, or +02:00"
        ) from None
