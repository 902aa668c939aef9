"""Folded stacks for flame graph tools: a line for each stack, root first, and its self time in nanoseconds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from itttrace import vocabulary
from itttrace.errors import Unavailable
from itttrace.names import printable
from itttrace.old_analysis.functions import functions, stacks
from itttrace.old_analysis.layers import timings
from itttrace.old_analysis.nesting import nested
from itttrace.trace import Trace
from itttrace.trace.spans import Kind, Label

Times = Iterator[tuple[str, int]]


def text(trace: Trace) -> Iterator[str]:
    """From the first of these that the input has: sampled stacks, spans, layer counters, sampled functions."""
    times: Counter[str] = Counter()
    for source in (_sampled, _spans, _counted, _flat):
        with suppress(Unavailable):
            for stack, time_ns in source(trace):
                times[stack] += time_ns
        if times := +times:
            yield from (f"{stack} {times[stack]}\n" for stack in sorted(times))
            return
    raise Unavailable(f"nothing to export: this {trace.run.source} has no call stacks, spans or layers with times")


def _sampled(trace: Trace) -> Times:
    table = stacks(trace)
    return zip(map(printable, table["stack"]), table["cpu_ns"].tolist(), strict=True)


def _flat(trace: Trace) -> Times:
    table = functions(trace).dropna(subset="cpu_ns").fillna({"module": ""})
    return ((_joined(*names), time_ns) for *names, time_ns in table[["module", "function", "cpu_ns"]].to_numpy())


def _counted(trace: Trace) -> Times:
    table = timings(trace)[["model", "type", "layer", "self_ns"]]
    return ((_joined(*names), time_ns) for *names, time_ns in table.to_numpy())


def _spans(trace: Trace) -> Times:
    """Of all threads together. Frames are left out: they cover the same time again."""
    paths: dict[tuple[int, int], int] = {}  # (the path of the parent or -1, label): path
    total = np.zeros(0, np.int64)
    numbers, path = np.array([[-1], [-1]])  # of the spans that may have children to come, after the root
    ends, thread = np.array([2**62]), None
    for spans, nesting in nested(trace, trace.select(lambda label: label.kind != Kind.FRAME)):
        keep = ends > spans.start[0] if thread == (spans.pid, spans.tid) else numbers < 0
        numbers, ends = np.append(numbers[keep], nesting.number), np.append(ends[keep], spans.end)
        path, thread = np.append(path[keep], np.empty_like(spans.label)), (spans.pid, spans.tid)
        own, parent = path[-len(spans) :], numbers.searchsorted(nesting.parent)
        for _, rows in sorted(pd.Series(own).groupby(nesting.depth).indices.items()):
            codes, pairs = pd.factorize(path[parent[rows]] * len(trace.labels) + spans.label[rows])
            known = [paths.setdefault(divmod(pair, len(trace.labels)), len(paths)) for pair in pairs.tolist()]
            own[rows] = np.array(known)[codes]
        total = np.pad(total, (0, len(paths) - len(total)))
        np.add.at(total, own, spans.end - spans.start)

    names: list[str] = []
    own_ns = total.copy()
    for number, (above, label) in enumerate(paths):
        names.append(f"{names[above]};{_frames(trace.labels[label])}" if above >= 0 else _frames(trace.labels[label]))
        own_ns[above] -= total[number] * (above >= 0)
    return zip(names, own_ns.clip(0).tolist(), strict=True)


def _frames(label: Label) -> str:
    """A layer lies under its type. The probe's id for each shape would split a model's calls."""
    if label.domain == vocabulary.PROBE_DOMAIN:
        return _joined(label.name.rpartition(" #")[0] or label.name)
    return _joined(label.outer, label.name)


def _joined(*names: str) -> str:
    return ";".join(printable(name).replace(";", ":") for name in names if name.strip()) or "[unnamed]"
