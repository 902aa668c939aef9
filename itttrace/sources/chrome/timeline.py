"""What the events of a Chrome trace mean."""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np

from itttrace import vocabulary
from itttrace.trace import Metadata, Series, Trace
from itttrace.trace.spans import Kind, Label, SpanTable

Event = dict[str, Any]
Open = tuple[int, int, int, int]  # pid, tid, label, start

UNIX_NS = 10**18  # times beyond this, in 2001, are taken to count from 1970
LONGEST_US = 4 * 10**15  # so that a start and a duration add up within 64 bits
REGION_DOMAINS = (*vocabulary.PHASE_DOMAINS, vocabulary.PIPELINE[0])
DOMAINS = (
    *(vocabulary.PROBE_DOMAIN, vocabulary.LAYER_DOMAIN, vocabulary.LAYER_TYPE_DOMAIN, vocabulary.TYPE_ONLY_DOMAIN),
    *(vocabulary.GPU_ENQUEUE_DOMAIN, *vocabulary.EXECUTION_DOMAINS, *REGION_DOMAINS),
    *(*vocabulary.KERNEL_DOMAINS, *vocabulary.TBB_DOMAINS),
)
# unitrace files every ITT task under one category, as "DOMAIN::NAME". Both may hold "::", so only known ones are split.
UNITRACE_TASK = re.compile(f"({'|'.join(map(re.escape, sorted(DOMAINS, key=len, reverse=True)))})::(.*)", re.DOTALL)
SEAPI_PARENT = re.compile(r"^0x[0-9A-Fa-f]+->")


class Timeline:
    """Takes events in the order of the file, and fills a trace."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._origin = 0
        self._labels: dict[tuple[object, object, Kind, str], int] = {}
        self._rows: dict[Label, int] = {}
        self._names: dict[str, int] = {}  # processes and threads that have a name for an id
        self._spans = array("q")  # pid, tid, label, start, end
        self._edges: dict[object, list[tuple[int, Open | None]]] = {}  # begins and ends, for each stack of them
        self._counters: dict[tuple[int, str], list[tuple[int, float]]] = {}

    def add(self, event: Event) -> None:
        phase = event.get("ph")
        pid, tid = self._thread(event)
        if phase == "X":
            start, length = _nanoseconds(event["ts"]), _nanoseconds(event.get("dur", -1))
            self._spans.extend((pid, tid, self._label(event, Kind.TASK), start, start + length))
        elif phase in ("i", "I", "R", "n"):
            time = _nanoseconds(event["ts"])
            self._spans.extend((pid, tid, self._label(event, Kind.MARKER), time, time))
        elif phase in ("B", "E", "b", "e", "S", "F"):
            time = _nanoseconds(event["ts"])
            kind = Kind.TASK if phase in "BE" else Kind.OVERLAPPED
            stack = (
                (pid, tid) if phase in "BE" else (pid, str(event.get("cat")), str(event.get("id", event.get("id2"))))
            )
            begun = (pid, tid, self._label(event, kind), time) if phase in "BbS" else None
            self._edges.setdefault(stack, []).append((time, begun))
        elif phase == "C":
            for key, value in dict(event["args"]).items():
                name = str(event["name"]) if len(event["args"]) == 1 else f"{event['name']} {key}"
                self._counters.setdefault((pid, name), []).append((_nanoseconds(event["ts"]), float(value)))
        elif phase == "M" and event.get("name") == "process_name":
            self._trace.processes[pid] = str(event["args"]["name"])
        elif phase == "M" and event.get("name") == "thread_name":
            self._trace.threads[pid, tid] = str(event["args"]["name"]).removesuffix(f"({tid})")

    def finish(self) -> bool:
        """Whether there was anything to fill the trace with."""
        trace = self._trace
        self._pair()
        pid, tid, label, start, end = np.array(self._spans, np.int64).reshape(-1, 5).T
        counted = np.array([time for points in self._counters.values() for time, _ in points], np.int64)
        if not len(times := np.concatenate([start, np.maximum(start, end), counted])):
            return False
        self._origin, last = int(times.min()), int(times.max())
        truncated = end < start
        end[truncated] = last
        trace.labels = list(self._rows)
        trace.source = SpanTable(pid, tid, label, start - self._origin, end - self._origin, truncated)
        trace.run.span_count, trace.run.duration_ns = len(label), last - self._origin
        trace.run.start_unix_ns = self._origin if self._origin > UNIX_NS else None
        trace.run.pid = int(pid[start.argmin()]) if len(pid) else None
        for (process, name), points in self._counters.items():
            at, values = zip(*sorted(points, key=lambda point: point[0]), strict=True)
            trace.counters.append(Series(name, "", np.array(at) - self._origin, np.array(values), process))
        return True

    def arguments(self, event: Event) -> Iterator[Metadata]:
        if event.get("ph") not in ("M", "C") and isinstance(arguments := event.get("args"), dict):
            with suppress(LookupError, TypeError, ValueError, ArithmeticError):
                time = _nanoseconds(event["ts"]) - self._origin
                for key, value in arguments.items():
                    plain = (
                        value if isinstance(value, int) else float(value) if isinstance(value, Decimal) else str(value)
                    )
                    yield Metadata(*self._thread(event), time, str(event.get("cat", "")), key, plain)

    def _pair(self) -> None:
        """Begins and ends become spans. The format does not promise that they come in time order."""
        unmatched = 0
        for edges in self._edges.values():
            running: list[Open] = []
            for time, begun in sorted(edges, key=lambda edge: edge[0]):
                if begun:
                    running.append(begun)
                elif running:
                    self._spans.extend((*running.pop(), time))
                else:
                    unmatched += 1
            for begun in running:
                self._spans.extend((*begun, begun[-1] - 1))
        if unmatched:
            self._trace.notices.append(
                f"Left out: the ends of spans whose beginning is not in the trace ({unmatched:,})."
            )

    def _thread(self, event: Event) -> tuple[int, int]:
        pid, tid = self._id(event.get("pid", 0)), self._id(event.get("tid", 0))
        if pid < 0 and isinstance(event["pid"], str):
            self._trace.processes.setdefault(pid, event["pid"])
        if tid < 0 and isinstance(event["tid"], str):
            self._trace.threads.setdefault((pid, tid), event["tid"])
        return pid, tid

    def _id(self, given: object) -> int:
        if isinstance(given, int) and abs(given) < 2**63:
            return given
        name = str(given)
        if re.fullmatch(r"[0-9]{1,18}", name):
            return int(name)
        return self._names.setdefault(name, -(2**31) + len(self._names))

    def _label(self, event: Event, kind: Kind) -> int:
        category, details = event.get("cat", ""), event.get("args")
        typed = category == vocabulary.LAYER_DOMAIN and isinstance(details, dict) and details.get("type")  # our export
        key = (category, event.get("name", ""), kind, f"{typed}::execute" if typed else "")
        if key not in self._labels:
            domain, name = str(key[0]), SEAPI_PARENT.sub("", str(key[1]))
            if domain in ("cpu_op", "") and (task := UNITRACE_TASK.fullmatch(name)):
                domain, name = task.groups()
            if domain in REGION_DOMAINS and kind is not Kind.MARKER:
                kind = Kind.REGION
            self._labels[key] = self._rows.setdefault(Label(domain, name, kind, key[3]), len(self._rows))
        return self._labels[key]


def _nanoseconds(microseconds: Any) -> int:
    value: int | Decimal = microseconds if isinstance(microseconds, int) else Decimal(microseconds)
    if not -LONGEST_US < value < LONGEST_US:
        raise OverflowError
    return round(value * 1000)
