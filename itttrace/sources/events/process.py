"""One process's event file as spans, counters and metadata."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from itttrace import vocabulary
from itttrace.sources.events import blocks
from itttrace.sources.events.blocks import EVENT, LABEL_BASE, TASK, EventFile, Op, Stream
from itttrace.sources.events.clock import Clock
from itttrace.sources.events.pairing import pair
from itttrace.sources.events.tasks import TaskDecoder, TaskFlaws, batches, cut
from itttrace.trace import Metadata, Series
from itttrace.trace.spans import CHUNK, Ints, Kind, Label, Mask, Spans, SpanTable


class Process:
    """Tasks stay in the file and are decoded a chunk at a time; the other events, which are few, are kept in memory."""

    def __init__(self, file: EventFile, record: blocks.ProcessRecord, origin_ns: int, cut_ns: int) -> None:
        """Nothing that began after `cut_ns` is given, and what had not ended by then is truncated."""
        self.file, self.record, self.pid, self.origin_ns = file, record, record.pid, origin_ns
        self.cut_ns = min(cut_ns, record.stop_ns - origin_ns) if record.stop_ns > origin_ns else cut_ns
        self.names = file.labels()
        threads = {tid: file.records(own, EVENT) for tid, own in file.blocks[Stream.EVENTS].items()}
        events = np.concatenate([np.empty(0, EVENT), *threads.values()])
        tids = np.repeat(np.array(list(threads), np.int64), [len(own) for own in threads.values()])
        self.events, self.tids = events[events["op"] > 0], tids[events["op"] > 0]
        clocks, ends = (self.events[self.events["op"] == op] for op in (Op.CLOCK, Op.LONG_END))
        self.clock = Clock(
            record.origin_tick, record.origin_ns - origin_ns, clocks["tick"], clocks["value"] - origin_ns
        )
        self.long_ends: dict[int, int] = dict(zip(ends["value"].tolist(), ends["tick"].tolist(), strict=True))
        self.times = self.clock.ns(self.events["tick"])
        self.end_ns = 0  # where open spans are taken to end

    def number_labels(self, number: Callable[[Label], int]) -> None:
        """Map this file's label ids to the trace's. The last entry stands for every id that is not a span's."""
        size = min(max(self.names, default=0), 2 * len(self.names) + blocks.PAGE)
        self.numbers = np.full(size + 2, -1)
        for local, (kind, domain, outer, _, _, name) in self.names.items():
            if kind < blocks.COUNTER and local <= size:
                owner = self.text(domain)
                name = vocabulary.kernel_name(name) if owner in vocabulary.KERNEL_DOMAINS else name
                self.numbers[local] = number(Label(owner, name, Kind(kind), self.text(outer)))
        self.decoder = TaskDecoder(self.file, self.pid, self.clock, self.numbers, self.long_ends)

    def text(self, label: int) -> str:
        return self.names[label].text if label in self.names else ""

    def last_ns(self) -> int:
        """The latest moment that the end of each stream shows."""
        times = [self.times[self._rows(*(op for op in Op if op != Op.BYTES))]]
        for tid, own in self.file.blocks[Stream.TASKS].items():
            tasks = self.decoder.spans(tid, own[-2:], self.numbers >= 0, self.end_ns)
            times += [tasks.start, tasks.end[~tasks.truncated]]
        return max(int(known.max(initial=self.clock.origin_ns)) for known in times)

    def task_count(self) -> int:
        """Exact for a short trace. Of a long one, the blocks in the middle are taken to hold one base and no gap."""
        count = 0
        for own in self.file.blocks[Stream.TASKS].values():
            labels = self.file.records(own[:8] + own[8:][-1:], TASK)["label"]
            count += int(np.count_nonzero(labels % LABEL_BASE))
            count += sum(block.size // TASK.itemsize - 1 for block in own[8:-1])
        return count

    def pair_events(self, labels: Sequence[Label]) -> None:
        rows = self._rows(Op.BEGIN, Op.END, Op.MARK)
        events, times = self.events[rows], self.times[rows]
        marks = events["op"] == Op.MARK
        ends = np.arange(len(rows))
        brackets = ends[~marks]
        found = pair(events["value"][brackets], events["tick"][brackets], events["op"][brackets] == Op.BEGIN)
        ends[brackets] = np.where(found < 0, -1, brackets[found])
        label = self.numbers.take(events["label"], mode="clip")
        keep = (events["op"] != Op.END) & (label >= 0)
        # OpenVINO remembers one region for each thread, so one that has another inside it never gets its end: the
        # outer ones of HETERO, and of reading a file from C++. Only a thread's last can really be open.
        kinds = [n for n in np.unique(label[keep]) if labels[n].kind == Kind.REGION]
        regions = np.flatnonzero(keep & np.isin(label, [n for n in kinds if vocabulary.is_runtime(labels[n].domain)]))
        followed = regions[:-1][np.diff(self.tids[rows][regions]) == 0]
        keep[followed[ends[followed] < 0]] = False
        end = np.where(ends < 0, np.maximum(self.end_ns, times), times[ends])
        columns = (np.full(len(rows), self.pid), self.tids[rows], label, times, end, ends < 0)
        self.paired = {tid: spans for (_, tid), spans in SpanTable(*(c[keep] for c in columns)).threads.items()}

    def threads(self) -> dict[int, str]:
        """Those that have spans, and their names."""
        rows = self._rows(Op.THREAD_NAME, cut=False)
        names = dict(zip(self.tids[rows].tolist(), map(self.text, self.events["label"][rows].tolist()), strict=True))
        tids = sorted({*self.file.blocks[Stream.TASKS], *self.paired})
        return {tid: names.get(tid, "main" if tid == self.pid else "") for tid in tids}

    def chunks(self, tid: int, wanted: Mask) -> Iterator[Spans]:
        """A thread's tasks, merged with its other spans."""
        local = np.append(wanted, False)[self.numbers]
        others = self.paired.get(tid)
        others = others and others[wanted[others.label]]
        for group in batches(self.file.blocks[Stream.TASKS].get(tid, []) if local.any() else []):
            tasks = self.decoder.spans(tid, group, local, self.end_ns)
            if others and tasks and (before := int(np.searchsorted(others.start, tasks.start[-1], "right"))):
                tasks, others = _merge(others[:before], tasks), others[before:]
            if tasks := cut(tasks, self.cut_ns):
                yield tasks
        for first in range(0, len(others or ()), CHUNK):
            if others and (rest := cut(others[first : first + CHUNK], self.cut_ns)):
                yield rest

    def pauses(self) -> list[tuple[int, int]]:
        rows = self._rows(Op.PAUSE, Op.RESUME)
        marks = [
            *sorted(zip(self.times[rows].tolist(), self.events["op"][rows].tolist(), strict=True)),
            (self.end_ns, 0),
        ]
        return [(start, end) for (start, op), (end, _) in pairwise(marks) if op == Op.PAUSE]

    def counters(self) -> Iterator[Series]:
        rows = self._rows(Op.COUNT)
        rows = rows[np.lexsort((self.times[rows], self.events["label"][rows]))]
        labels, firsts = np.unique(self.events["label"][rows], return_index=True)
        domains: dict[str, set[int]] = {}
        for known in filter(None, map(self.names.get, labels.tolist())):
            domains.setdefault(known.text, set()).add(known.domain)
        for label, own in zip(labels.tolist(), np.split(rows, firsts[1:]), strict=False):
            if record := self.names.get(label):
                name = record.text if len(domains[record.text]) == 1 else f"{self.text(record.domain)}/{record.text}"
                yield Series(name, "", self.times[own], self.events["value"][own].view(np.float64), self.pid)

    def metadata(self) -> Iterator[Metadata]:
        for row in self._rows(Op.UNSIGNED, Op.SIGNED, Op.FLOAT, Op.TEXT).tolist():
            op, label, _, bits = self.events[row].item()
            value: Any = bits % 2**64 if op == Op.UNSIGNED else bits
            if op == Op.FLOAT:
                value = float(np.int64(bits).view(np.float64))
            elif op == Op.TEXT:
                pieces = self.events[max(row - (max(bits, 0) + 15) // 16, 0) : row].tobytes()
                text = b"".join(pieces[at + 8 : at + EVENT.itemsize] for at in range(0, len(pieces), EVENT.itemsize))
                value = text[:bits].decode(errors="backslashreplace")
            if key := self.names.get(label):
                yield Metadata(
                    self.pid, int(self.tids[row]), int(self.times[row]), self.text(key.domain), key.text, value
                )

    def births(self) -> Iterator[tuple[str, int, int]]:
        """The name of each execution task, and the thread and time at which the program made it."""
        executions = {
            label.text
            for label in self.names.values()
            if label.kind < blocks.COUNTER and vocabulary.is_execution(self.text(label.domain), label.text)
        }
        for label in self.names.values():
            if label.kind == blocks.TEXT and label.text in executions:
                yield label.text, label.tid, label.created_ns - self.origin_ns

    def _rows(self, *ops: Op, cut: bool = True) -> Ints:
        known = (self.times >= 0) & (self.times <= self.cut_ns) if cut else True
        return np.flatnonzero(np.isin(self.events["op"], ops) & known)

    def flaws(self) -> TaskFlaws:
        open_spans = sum(int(cut(own, self.cut_ns).truncated.sum()) for own in self.paired.values())
        damaged = self.file.damaged
        for tid, own in self.file.blocks[Stream.TASKS].items():
            for batch in batches(own):
                found = self.decoder.flaws(tid, batch, self.end_ns, self.cut_ns)
                open_spans += found.open_spans
                damaged |= found.damaged
        return TaskFlaws(open_spans, damaged)


def _merge(few: Spans, many: Spans) -> Spans:
    places = np.searchsorted(many.start, few.start)
    columns: list[NDArray[Any]] = [
        np.insert(getattr(many, name), places, getattr(few, name)) for name in ("label", "start", "end", "truncated")
    ]
    return Spans(many.pid, many.tid, *columns)
