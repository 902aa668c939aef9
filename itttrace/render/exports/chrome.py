"""Chrome's trace event format, for Perfetto.

Spans and counters are many, so their events are spelled out here rather than by `json`. Times are
in microseconds, with three decimals.
"""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Iterator
from operator import itemgetter

import numpy as np
import pandas as pd

from itttrace import vocabulary
from itttrace.trace import Series
from itttrace.trace.devices import NO_HOST, Work
from itttrace.trace.spans import CHUNK, Kind, Label, Spans, Thread
from itttrace.views.devices import DeviceRow
from itttrace.views.exports.chrome import DescribedLabel, TimedEvents

FIRST_SPARE_ID = 2**31 - 2**24  # they count up from here, as Perfetto lists threads by their ids
ESCAPE = re.compile(r'(?P<last_backslash>\\\\(?="))|\\.')

Batch = list[str]  # of events


class _Ids(dict[int, int]):
    """Perfetto takes process and thread ids of 32 bits. Other inputs may have longer ones."""

    def __missing__(self, given: int) -> int:
        fits = 0 <= given < FIRST_SPARE_ID
        self[given] = given if fits else FIRST_SPARE_ID + len(self)
        return self[given]

    def unused(self) -> int:
        return self[-(2**64) - len(self)]  # no input has such an id

    def fields(self, pid: int, tid: int) -> str:
        return f'"pid":{self[pid]},"tid":{self[tid]}'


def chrome_text(events: TimedEvents) -> Iterator[str]:
    yield '{"traceEvents":['
    separator = "\n"
    for batch in _batches(events):
        if batch:
            yield separator + ",\n".join(batch)
            separator = ",\n"
    run = events.run
    about = {"command": " ".join(run.command), **run.machine, **run.versions}
    yield f'\n],"displayTimeUnit":"ns","otherData":{_json(about)}}}\n'


def _batches(events: TimedEvents) -> Iterator[Batch]:
    ids = _Ids()
    yield _names(events, ids)
    slices = _Slices(events.labels, ids)
    for spans in events.spans:
        yield slices.of(spans)
    for row, chunks in itertools.groupby(events.devices, key=itemgetter(0)):
        lanes = _DeviceLanes(row, ids)
        for _, spans in chunks:
            yield lanes.of(spans)
    for first in range(0, len(events.async_calls), CHUNK):
        yield _arrows(events.async_calls.iloc[first : first + CHUNK], ids)
    for series in events.counters:
        yield from _counter(series, ids[series.pid or events.run.pid or 0])
    functions = [_json(function.label) for function in events.sampled.functions]
    for spans in events.sampled.threads:
        yield from _sampled_track(spans, functions, ids)


def _names(events: TimedEvents, ids: _Ids) -> Batch:
    def naming(what: str, pid: int, tid: int, name: str) -> str:
        event = {"ph": "M", "name": what, "pid": ids[pid], "tid": ids[tid], "args": {"name": name}}
        return _json(event)

    batch = []
    for pid, name in events.processes.items():
        if name:
            batch.append(naming("process_name", pid, pid, name))
    for (pid, tid), name in events.threads.items():
        default = "main" if pid == tid else "thread"
        batch.append(naming("thread_name", pid, tid, name or default))
    return batch


class _Slices:
    """Perfetto drops a span that straddles another's end on its thread: it gets its own track."""

    def __init__(self, labels: list[DescribedLabel], ids: _Ids) -> None:
        self._ids = ids
        self._fields = [_label_fields(described) for described in labels]
        self._nests = [described.label.kind.nests for described in labels]
        self._is_marker = [described.label.kind == Kind.MARKER for described in labels]
        self._tracks = itertools.count(1)
        self._thread: Thread | None = None
        self._open_ends: list[int] = []  # of the spans that are open on the thread

    def of(self, spans: Spans) -> Batch:
        if spans.thread != self._thread:
            self._thread = spans.thread
            self._open_ends = []
        # The loop runs for every span: it keeps to locals, and calls nothing for the usual one.
        heads = self._heads(spans)
        open_ends = self._open_ends
        nests = self._nests
        batch = []
        for label, start, end, truncated in _rows(spans):
            while open_ends and open_ends[-1] <= start:
                open_ends.pop()
            straddles = open_ends and open_ends[-1] < end
            head = heads[label]
            if nests[label] and not straddles:
                open_ends.append(end)
                if truncated:
                    batch.append(f'{head}{start / 1000:.3f},"ph":"B"}}')
                else:
                    duration = (end - start) / 1000
                    batch.append(f'{head}{start / 1000:.3f},"ph":"X","dur":{duration:.3f}}}')
            elif self._is_marker[label]:
                batch.append(f'{head}{start / 1000:.3f},"ph":"i","s":"t"}}')
            else:
                batch += self._on_own_track(head, start, end, truncated)
        return batch

    def _heads(self, spans: Spans) -> dict[int, str]:
        """By label, how an event on this thread begins, up to its time."""
        thread = self._ids.fields(*spans.thread)
        labels = pd.unique(spans.label).tolist()
        return {label: f'{{{self._fields[label]},{thread},"ts":' for label in labels}

    def _on_own_track(self, head: str, start: int, end: int, truncated: bool) -> Batch:
        track = f'"id2":{{"local":"{next(self._tracks):#x}"}}'
        begin = f'{head}{start / 1000:.3f},"ph":"b",{track}}}'
        if truncated:
            return [begin]
        return [begin, f'{head}{end / 1000:.3f},"ph":"e",{track}}}']


class _DeviceLanes:
    """A row as threads of its own: one more whenever a span overlaps those of all the others."""

    def __init__(self, row: DeviceRow, ids: _Ids) -> None:
        self._row = row
        self._ids = ids
        self._fields = [_work_fields(row, work) for work in row.track.work]
        self._threads: list[str] = []  # the fields of each lane
        self._ends: list[int] = []  # of the latest span in each

    def of(self, spans: Spans) -> Batch:
        batch = []
        for label, start, end, _ in _rows(spans):
            lane = next((lane for lane, last in enumerate(self._ends) if last <= start), None)
            if lane is None:
                lane = len(self._ends)
                batch += self._add_lane()
            self._ends[lane] = end
            times = f'"ts":{start / 1000:.3f},"dur":{(end - start) / 1000:.3f}'
            batch.append(f'{{{self._fields[label]},{self._threads[lane]},"ph":"X",{times}}}')
        return batch

    def _add_lane(self) -> Batch:
        row = self._row
        pid, tid = row.host
        thread = f'"pid":{self._ids[pid]},"tid":{self._ids.unused()}'
        self._threads.append(thread)
        self._ends.append(0)

        remarks = [row.model, row.doubt]
        if row.host != NO_HOST:
            remarks.insert(1, f"from {tid}")
        name = f"{row.name} ({', '.join(filter(None, remarks))})"
        naming = f'"ph":"M","name":"thread_name","cat":"{vocabulary.DEVICE_CATEGORY}"'
        return [f'{{{naming},{thread},"args":{{"name":{_json(name)}}}}}']


def _work_fields(row: DeviceRow, work: Work) -> str:
    arguments = {"model": row.model, "starts": row.track.starts.value}
    if work.type:
        arguments["type"] = work.type
    label = Label(vocabulary.DEVICE_CATEGORY, work.name)
    return _label_fields(DescribedLabel(label, arguments))


def _rows(spans: Spans) -> Iterator[tuple[int, int, int, bool]]:
    columns = (spans.label, spans.start, spans.end, spans.truncated)
    return zip(*(column.tolist() for column in columns), strict=True)


def _label_fields(described: DescribedLabel) -> str:
    fields: dict[str, object] = {"name": described.label.name, "cat": described.label.domain}
    if described.arguments:
        fields["args"] = described.arguments
    return _json(fields).removeprefix("{").removesuffix("}")


def _arrows(async_calls: pd.DataFrame, ids: _Ids) -> Batch:
    """From each start to its run. Each end lies a nanosecond inside the span that it binds to."""
    batch = []
    for number, pid, submit_tid, submit_ns, tid, run_start_ns in async_calls.itertuples():
        head = f'{{"name":"start_async","cat":"inference","id":{number + 1}'
        tail_time = (submit_ns + 1) / 1000
        tip_time = (run_start_ns + 1) / 1000
        batch.append(f'{head},{ids.fields(pid, submit_tid)},"ts":{tail_time:.3f},"ph":"s"}}')
        batch.append(f'{head},{ids.fields(pid, tid)},"ts":{tip_time:.3f},"ph":"f","bp":"e"}}')
    return batch


def _counter(series: Series, pid: int) -> Iterator[Batch]:
    unit = _json(series.unit or "value")
    head = f'{{"ph":"C","name":{_json(series.name)},"pid":{pid},"args":{{{unit}:'
    drawable = np.flatnonzero((series.time_ns >= 0) & np.isfinite(series.value))
    for first in range(0, len(drawable), CHUNK):
        rows = drawable[first : first + CHUNK]
        samples = zip(series.time_ns[rows].tolist(), series.value[rows].tolist(), strict=True)
        yield [f'{head}{value!r}}},"ts":{time_ns / 1000:.3f}}}' for time_ns, value in samples]


def _sampled_track(spans: Spans, functions: list[str], ids: _Ids) -> Iterator[Batch]:
    """A thread of its own, since these spans do not nest with the true thread's."""
    track = f'"cat":"{vocabulary.SAMPLED_CATEGORY}","pid":{ids[spans.pid]},"tid":{ids.unused()}'
    name = f"Python of {spans.tid}, sampled" if spans.tid > 0 else "Python, sampled"
    yield [f'{{"ph":"M","name":"thread_name",{track},"args":{{"name":"{name}"}}}}']
    for first in range(0, len(spans), CHUNK):
        batch = []
        for function, start, end, _ in _rows(spans[first : first + CHUNK]):
            times = f'"ts":{start / 1000:.3f},"dur":{(end - start) / 1000:.3f}'
            batch.append(f'{{"name":{functions[function]},{track},"ph":"X",{times}}}')
        yield batch


def _json(value: object) -> str:
    """Perfetto 52 refuses a trace in which a string ends in a backslash not spelled as a code."""
    written = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return ESCAPE.sub(_respelled, written)


def _respelled(escape: re.Match[str]) -> str:
    return r"\u005c" if escape["last_backslash"] else escape.group()
