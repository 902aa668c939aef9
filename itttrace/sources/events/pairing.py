"""The spans that are recorded as events: a begin and an end, or one mark."""

from __future__ import annotations

import numpy as np

from itttrace.sources.events.blocks import Op
from itttrace.sources.events.labels import LabelMap
from itttrace.sources.events.log import EventLog
from itttrace.trace.spans import Ints, Mask, Spans, SpanTable

NO_END = -1


def paired_spans(log: EventLog, labels: LabelMap, pid: int, end_ns: int) -> dict[int, Spans]:
    """The spans of each thread, by tid. Open ones are taken to end at `end_ns`."""
    rows = log.rows(Op.BEGIN, Op.END, Op.MARK)
    if labels.frames:
        rows = np.delete(rows, _repeated_frame_begins(log, rows, labels))
    events = log.records[rows]
    tids = log.tids[rows]
    start = log.times[rows]
    label = labels.numbers.take(events["label"], mode="clip")

    ends = _ends(events["op"], key=events["value"], tick=events["tick"])
    is_open = ends == NO_END
    end = np.where(is_open, np.maximum(end_ns, start), start[ends])

    keep = (events["op"] != Op.END) & (label >= 0)
    regions = np.flatnonzero(keep & np.isin(label, labels.runtime_regions))
    keep[_abandoned(regions, tids, is_open)] = False

    pids = np.full(np.count_nonzero(keep), pid)
    table = SpanTable(pids, tids[keep], label[keep], start[keep], end[keep], is_open[keep])
    return {spans.tid: spans for spans in table.threads.values()}


def pair(key: Ints, time: Ints, begins: Mask) -> Ints:
    """For each event that is a begin, the index of its end, or NO_END.

    An end closes the latest open begin of its key.
    """
    order = np.lexsort((~begins, time, key))
    ends = np.full(len(key), NO_END)

    # Nearly always, a begin is followed at once by its end.
    first = order[:-1]
    second = order[1:]
    adjacent = begins[first] & ~begins[second] & (key[first] == key[second])
    ends[first[adjacent]] = second[adjacent]
    paired = ends != NO_END
    paired[second[adjacent]] = True

    # The rest are nested, or never ended. Only the keys that still have an end need a stack.
    rest = order[~paired[order]]
    keys_with_ends = key[rest[~begins[rest]]]
    rest = rest[np.isin(key[rest], keys_with_ends)]
    stacks: dict[int, list[int]] = {}
    events = zip(rest.tolist(), key[rest].tolist(), begins[rest].tolist(), strict=True)
    for index, own_key, is_begin in events:
        stack = stacks.setdefault(own_key, [])
        if is_begin:
            stack.append(index)
        elif stack:
            ends[stack.pop()] = index
    return ends


def _ends(op: Ints, key: Ints, tick: Ints) -> Ints:
    """As `pair`, among events that may also be marks. A mark is its own end."""
    ends = np.arange(len(op))
    edges = np.flatnonzero(op != Op.MARK)
    found = pair(key[edges], tick[edges], op[edges] == Op.BEGIN)
    ends[edges] = np.where(found == NO_END, NO_END, edges[found])
    return ends


def _repeated_frame_begins(log: EventLog, rows: Ints, labels: LabelMap) -> Ints:
    """Their positions in `rows`. ITT ignores the begin of a frame that is open already."""
    events = log.records[rows]
    label = labels.numbers.take(events["label"], mode="clip")
    begins_frame = (events["op"] == Op.BEGIN) & np.isin(label, labels.frames)
    order = np.lexsort((events["tick"], events["value"]))
    earlier = order[:-1]
    later = order[1:]
    is_same_frame = events["value"][earlier] == events["value"][later]
    repeated: Ints = later[is_same_frame & begins_frame[earlier] & begins_frame[later]]
    return repeated


def _abandoned(regions: Ints, tids: Ints, is_open: Mask) -> Ints:
    """Those of OpenVINO's regions that were never going to end.

    OpenVINO remembers one region for each thread, so one that has another inside it never gets its
    end: the outer ones of HETERO, and of reading a file from C++. Only a thread's last can really
    be open.
    """
    followed: Ints = regions[:-1][np.diff(tids[regions]) == 0]
    return followed[is_open[followed]]
