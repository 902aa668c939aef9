"""Chrome's trace event format, for Perfetto: one event for each span, with counters and asynchronous arrows."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, count

import numpy as np

from itttrace import vocabulary
from itttrace.errors import Unavailable
from itttrace.old_analysis.attribution import UNKNOWN, attribution
from itttrace.old_analysis.energy import power
from itttrace.old_analysis.models import by_label
from itttrace.old_analysis.shapes import spell
from itttrace.trace import Series, Trace
from itttrace.trace.counters import POWER
from itttrace.trace.spans import CHUNK, Kind, Label

NESTING = (Kind.TASK, Kind.REGION)


class Ids(dict[int, int]):
    """Perfetto takes process and thread ids of 32 bits. Other inputs may have longer ones, or names instead."""

    def __missing__(self, given: int) -> int:
        return self.setdefault(given, given if 0 <= given < 2**31 else 2**31 - 1 - len(self))


def text(trace: Trace) -> Iterator[str]:
    if not trace.labels and not trace.counters:
        raise Unavailable(f"nothing to export: this {trace.run.source} has no spans or counters with times")
    ids, run = Ids(), trace.run
    yield '{"traceEvents":['
    separator = "\n"
    for events in filter(
        None, chain([_names(trace, ids)], _spans(trace, ids), _arrows(trace, ids), _counters(trace, ids))
    ):
        yield separator + ",\n".join(events)
        separator = ",\n"
    about = {"command": " ".join(run.command), **run.machine, **run.versions}
    yield f'\n],"displayTimeUnit":"ns","otherData":{_json(about)}}}\n'


def _names(trace: Trace, ids: Ids) -> list[str]:
    names = [("process_name", pid, pid, name) for pid, name in trace.processes.items()]
    for (pid, tid), name in trace.threads.items():
        names.append(("thread_name", pid, tid, name or ("main" if pid == tid else "thread")))
    return [
        _json({"ph": "M", "name": what, "pid": ids[pid], "tid": ids[tid], "args": {"name": name}})
        for what, pid, tid, name in names
        if name
    ]


def _spans(trace: Trace, ids: Ids) -> Iterator[list[str]]:
    """Perfetto drops a span that straddles another's end on its thread, so such a one gets a track of its own."""
    types = {name: node.type for model in by_label(trace).values() for name, node in model.runtime.items()}
    fields = [_fields(trace, label, types) for label in trace.labels]
    nests, marks = ([label.kind in kinds for label in trace.labels] for kinds in (NESTING, [Kind.MARKER]))
    numbers, thread = count(1), ""
    ends: list[int] = []  # of the spans that are open on the thread
    for spans in trace.spans():
        if thread != (here := f'"pid":{ids[spans.pid]},"tid":{ids[spans.tid]}'):
            thread, ends = here, []
        events = []
        columns = (column.tolist() for column in (spans.label, spans.start, spans.end, spans.truncated))
        for label, start, end, truncated in zip(*columns, strict=True):
            while ends and ends[-1] <= start:
                ends.pop()
            begun = f'{{{fields[label]},{thread},"ts":{start / 1000:.3f}'
            if nests[label] and not (ends and ends[-1] < end):
                ends.append(end)
                events.append(
                    f'{begun},"ph":"B"}}' if truncated else f'{begun},"ph":"X","dur":{(end - start) / 1000:.3f}}}'
                )
            elif marks[label]:
                events.append(f'{begun},"ph":"i","s":"t"}}')
            else:
                track = f'"id2":{{"local":"{next(numbers):#x}"}}'
                events.append(f'{begun},"ph":"b",{track}}}')
                if not truncated:
                    events.append(f'{{{fields[label]},{thread},"ts":{end / 1000:.3f},"ph":"e",{track}}}')
        yield events


def _fields(trace: Trace, label: Label, types: dict[str, str]) -> str:
    fields: dict[str, object] = {"name": label.name, "cat": label.domain}
    if label.domain == vocabulary.LAYER_DOMAIN:
        if kind := vocabulary.layer_type(label.outer) or types.get(label.name):
            fields["args"] = {"type": kind}
    elif label.domain == vocabulary.PROBE_DOMAIN:
        site = trace.facts.sites.get(label.name.rpartition(" #")[2])
        if site and site.shapes:
            fields["args"] = {"shape": spell(site.shapes)}
    return _json(fields)[1:-1]


def _arrows(trace: Trace, ids: Ids) -> Iterator[list[str]]:
    """From each asynchronous start to its run. Each end lies a nanosecond inside the span that it binds to."""
    calls = attribution(trace).calls
    calls = calls[(calls["mode"] == "async") & (calls["run_start"] != UNKNOWN)]
    calls = calls[["pid", "submit_tid", "submit", "tid", "run_start"]]
    for first in range(0, len(calls), CHUNK):
        yield [
            f'{{"name":"start_async","cat":"inference","id":{row + 1},"pid":{ids[pid]},"tid":{ids[tid]},'
            f'"ts":{(time_ns + 1) / 1000:.3f},{phase}}}'
            for row, pid, caller, submit_ns, worker, run_ns in calls[first : first + CHUNK].itertuples()
            for tid, time_ns, phase in ((caller, submit_ns, '"ph":"s"'), (worker, run_ns, '"ph":"f","bp":"e"'))
        ]


def _counters(trace: Trace, ids: Ids) -> Iterator[list[str]]:
    for series in (*trace.counters, *_watts(trace)):
        pid = ids[series.pid or trace.run.pid or 0]
        head = f'{{"ph":"C","name":{_json(series.name)},"pid":{pid},"args":{{{_json(series.unit or "value")}:'
        kept = np.flatnonzero((series.time_ns >= 0) & np.isfinite(series.value))
        for rows in np.split(kept, range(CHUNK, len(kept), CHUNK)):
            samples = zip(series.time_ns[rows].tolist(), series.value[rows].tolist(), strict=True)
            yield [f'{head}{value!r}}},"ts":{time_ns / 1000:.3f}}}' for time_ns, value in samples]


def _watts(trace: Trace) -> Iterator[Series]:
    """Of the domains that count joules. A counter holds from its sample on, so a mean goes where it starts."""
    known = {series.name for series in trace.counters}
    with suppress(Unavailable):
        for domain in power(trace):
            if POWER + domain.name not in known:
                yield Series(POWER + domain.name, domain.unit, domain.time_ns[:-1], domain.value[1:])


def _json(value: object) -> str:
    """Perfetto 52 refuses a whole trace in which one string ends in a backslash, unless that is spelled as a code."""
    written = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return re.sub(r'(\\\\(?="))|\\.', lambda escape: r"\u005c" if escape[1] else escape[0], written)
