"""What the events of a Chrome trace mean."""

from __future__ import annotations

import re
from array import array
from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from operator import attrgetter
from typing import Any

import numpy as np

from itttrace.sources.chrome.labels import Labels
from itttrace.sources.chrome.stream import Event
from itttrace.trace import Metadata, Series, Trace
from itttrace.trace.spans import Kind, SpanTable

# What an event with a missing or malformed field raises.
UNUSABLE = (LookupError, TypeError, ValueError, ArithmeticError)

# The phases, in the field "ph". Some have an older letter too.
COMPLETE = "X"
BEGIN = "B"
END = "E"
ASYNC_BEGINS = ("b", "S")
ASYNC_ENDS = ("e", "F")
INSTANTS = ("i", "I", "R", "n")
COUNTER = "C"
NAMING = "M"

UNIX_NS = 10**18  # times beyond this, in 2001, are taken to count from 1970
LONGEST_US = 4 * 10**15  # so that a start and a duration add up within 64 bits
NO_DURATION = -1  # a span that ends before it starts is one that never ended
SPAN_FIELDS = ("pid", "tid", "label", "start", "end")
NUMERIC_ID = re.compile(r"[0-9]{1,18}")
FIRST_NAMED_ID = -(2**31)  # a process or thread that has a name for an id gets one from here up


@dataclass(slots=True)
class _Begin:
    time_ns: int
    pid: int
    tid: int
    label: int


@dataclass(slots=True)
class _End:
    time_ns: int


@dataclass(slots=True)
class _Point:
    time_ns: int
    value: float


BY_TIME = attrgetter("time_ns")


class Timeline:
    """Takes events in the order of the file, and fills a trace."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._origin_ns = 0
        self._labels = Labels()
        self._named_ids: dict[str, int] = {}
        self._spans = array("q")  # SPAN_FIELDS, span after span: there may be millions
        self._stacks: dict[Hashable, list[_Begin | _End]] = defaultdict(list)
        self._counters: dict[tuple[int, str], list[_Point]] = defaultdict(list)  # by pid and name

    def add(self, event: Event) -> None:
        """Raises one of `UNUSABLE` for an event that lacks what its phase needs."""
        phase = event.get("ph")
        pid, tid = self._thread(event)
        if phase == COMPLETE:
            start = _nanoseconds(event["ts"])
            end = start + _nanoseconds(event.get("dur", NO_DURATION))
            label = self._labels.number(event, Kind.TASK)
            self._spans.extend((pid, tid, label, start, end))
        elif phase == BEGIN:
            begin = self._begin(event, pid, tid, Kind.TASK)
            self._stacks[pid, tid].append(begin)
        elif phase == END:
            self._stacks[pid, tid].append(_End(_nanoseconds(event["ts"])))
        elif phase in ASYNC_BEGINS:
            begin = self._begin(event, pid, tid, Kind.OVERLAPPED)
            self._stacks[_async_stack(event, pid)].append(begin)
        elif phase in ASYNC_ENDS:
            self._stacks[_async_stack(event, pid)].append(_End(_nanoseconds(event["ts"])))
        elif phase in INSTANTS:
            time = _nanoseconds(event["ts"])
            label = self._labels.number(event, Kind.MARKER)
            self._spans.extend((pid, tid, label, time, time))
        elif phase == COUNTER:
            self._count(event, pid)
        elif phase == NAMING:
            self._name(event, pid, tid)

    def is_empty(self) -> bool:
        if self._spans or self._counters:
            return False
        return not any(
            isinstance(edge, _Begin) for edges in self._stacks.values() for edge in edges
        )

    def finish(self) -> None:
        """Fills the trace, with the earliest event as its time 0."""
        self._pair_all()
        spans = np.array(self._spans, np.int64).reshape(-1, len(SPAN_FIELDS))
        pid, tid, label, start, end = spans.T
        counted = [point.time_ns for points in self._counters.values() for point in points]
        times = np.concatenate([start, np.maximum(start, end), np.array(counted, np.int64)])
        origin = int(times.min())
        last = int(times.max())
        truncated = end < start
        end[truncated] = last

        self._origin_ns = origin
        trace = self._trace
        trace.labels = self._labels.in_order()
        trace.source = SpanTable(pid, tid, label, start - origin, end - origin, truncated)
        trace.counters.extend(self._series())
        trace.run.span_count = len(spans)
        trace.run.duration_ns = last - origin
        if origin > UNIX_NS:
            trace.run.start_unix_ns = origin
        if len(spans):
            trace.run.pid = int(pid[start.argmin()])

    def arguments(self, event: Event) -> Iterator[Metadata]:
        """An event's arguments, on the clock of the finished trace."""
        arguments = event.get("args")
        if event.get("ph") in (NAMING, COUNTER) or not isinstance(arguments, dict):
            return
        with suppress(*UNUSABLE):
            time_ns = _nanoseconds(event["ts"]) - self._origin_ns
            pid, tid = self._thread(event)
            domain = str(event.get("cat", ""))
            for key, value in arguments.items():
                yield Metadata(pid, tid, time_ns, domain, key, _plain(value))

    def _begin(self, event: Event, pid: int, tid: int, kind: Kind) -> _Begin:
        time_ns = _nanoseconds(event["ts"])
        return _Begin(time_ns, pid, tid, self._labels.number(event, kind))

    def _count(self, event: Event, pid: int) -> None:
        values = dict(event["args"])
        for key, value in values.items():
            name = str(event["name"])
            if len(values) > 1:
                name = f"{name} {key}"
            point = _Point(_nanoseconds(event["ts"]), float(value))
            self._counters[pid, name].append(point)

    def _name(self, event: Event, pid: int, tid: int) -> None:
        if event.get("name") == "process_name":
            self._trace.processes[pid] = str(event["args"]["name"])
        elif event.get("name") == "thread_name":
            name = str(event["args"]["name"])
            self._trace.threads[pid, tid] = name.removesuffix(f"({tid})")  # SEAPI appends it

    def _series(self) -> Iterator[Series]:
        for (pid, name), points in self._counters.items():
            points.sort(key=BY_TIME)
            time_ns = np.array([point.time_ns for point in points])
            values = np.array([point.value for point in points])
            yield Series(name, "", time_ns - self._origin_ns, values, pid)

    def _pair_all(self) -> None:
        unmatched = 0
        for edges in self._stacks.values():
            unmatched += self._pair(edges)
        self._stacks.clear()
        if unmatched:
            self._trace.notices.append(
                f"Left out: the ends of spans whose beginning is not in the trace ({unmatched:,})."
            )

    def _pair(self, edges: list[_Begin | _End]) -> int:
        """Makes spans of one stack's begins and ends. Returns how many ends had no begin."""
        unmatched = 0
        running: list[_Begin] = []
        for edge in sorted(edges, key=BY_TIME):  # the format does not promise time order
            if isinstance(edge, _Begin):
                running.append(edge)
            elif running:
                self._close(running.pop(), edge.time_ns)
            else:
                unmatched += 1
        for begin in running:
            self._close(begin, begin.time_ns + NO_DURATION)
        return unmatched

    def _close(self, begin: _Begin, end_ns: int) -> None:
        self._spans.extend((begin.pid, begin.tid, begin.label, begin.time_ns, end_ns))

    def _thread(self, event: Event) -> tuple[int, int]:
        pid = self._id(event.get("pid", 0))
        tid = self._id(event.get("tid", 0))
        if pid < 0 and isinstance(event["pid"], str):
            self._trace.processes.setdefault(pid, event["pid"])
        if tid < 0 and isinstance(event["tid"], str):
            self._trace.threads.setdefault((pid, tid), event["tid"])
        return pid, tid

    def _id(self, given: object) -> int:
        if isinstance(given, int) and abs(given) < 2**63:
            return given
        name = str(given)
        if NUMERIC_ID.fullmatch(name):
            return int(name)
        return self._named_ids.setdefault(name, FIRST_NAMED_ID + len(self._named_ids))


def _async_stack(event: Event, pid: int) -> Hashable:
    """Asynchronous events pair by category and id, on whichever thread."""
    identity = event.get("id", event.get("id2"))
    return pid, str(event.get("cat")), str(identity)


def _nanoseconds(microseconds: Any) -> int:
    if not isinstance(microseconds, (int, Decimal)):
        microseconds = Decimal(microseconds)  # some writers quote their numbers
    if not -LONGEST_US < microseconds < LONGEST_US:
        raise OverflowError
    nanoseconds: int = round(microseconds * 1000)
    return nanoseconds


def _plain(value: object) -> int | float | str:
    if isinstance(value, int):
        return value
    if isinstance(value, Decimal):
        return float(value)
    return str(value)
