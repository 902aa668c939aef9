"""The built-in collector's event files: one for each process."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from itttrace import units
from itttrace.sources.events.blocks import USAGE, EventFile
from itttrace.sources.events.clock import LONGEST_RUN_NS
from itttrace.sources.events.process import Process
from itttrace.sources.facts import Births
from itttrace.trace import Trace
from itttrace.trace.spans import Flaws, Label, Mask, Spans


class EventFiles:
    def __init__(self, trace: Trace, folder: Path, origin_ns: int, cut_ns: int | None) -> None:
        """Give `trace` the spans, threads and counters in the folder, up to `cut_ns`."""
        self.trace = trace
        self.processes: list[Process] = []
        numbers: dict[Label, int] = {}
        for path in folder.glob("*.itt"):
            file = EventFile(path)
            if (record := file.process()) and abs(record.origin_ns - origin_ns) < LONGEST_RUN_NS:
                self.processes.append(Process(file, record, origin_ns, cut_ns or LONGEST_RUN_NS))
            elif file.damaged or record or any(file.blocks[stream] for stream in list(file.blocks)[1:]):
                trace.notices.append(f"{path.name} is damaged, and none of its events could be read.")
        self.processes.sort(key=lambda process: (process.pid, process.record.origin_ns))
        for process in self.processes:
            process.number_labels(lambda label: numbers.setdefault(label, len(numbers)))
        trace.labels, trace.source = list(numbers), self
        trace.metadata = lambda: chain.from_iterable(process.metadata() for process in self.processes)
        latest = {process.pid: process for process in self.processes}  # exec ends all that was open before it
        for process in self.processes:
            launched = process is latest.get(trace.run.pid or 0)
            process.end_ns = min((launched and trace.run.duration_ns) or process.last_ns(), process.cut_ns)
            self._add(process, launched)
        trace.notices += [_damage(process) for process in self.processes if process.file.damaged]
        self._note_losses(folder)

    def chunks(self, wanted: Mask | None) -> Iterator[Spans]:
        wanted = np.ones(len(self.trace.labels), np.bool_) if wanted is None else wanted
        threads = [(process.pid, tid, process) for process in self.processes for tid in process.threads()]
        for _, tid, process in sorted(threads, key=lambda thread: thread[:2]):
            yield from process.chunks(tid, wanted)

    def flaws(self) -> Flaws:
        open_spans = 0
        damage = []
        for process in self.processes:
            found = process.flaws()
            open_spans += found.open_spans
            if found.damaged:
                damage.append(_damage(process))
        return Flaws(open_spans, tuple(damage))

    def births(self) -> Births:
        return {(process.pid, name): (tid, ns) for process in self.processes for name, tid, ns in process.births()}

    def end_ns(self) -> int:
        return max((process.end_ns for process in self.processes), default=0)

    def _add(self, process: Process, launched: bool) -> None:
        trace = self.trace
        process.pair_events(trace.labels)
        if threads := process.threads():
            trace.processes[process.pid] = process.record.name.partition(b"\0")[0].decode(errors="backslashreplace")
        trace.threads.update({(process.pid, tid): name for tid, name in threads.items()})
        trace.counters += process.counters()
        trace.run.span_count += process.task_count() + sum(map(len, process.paired.values()))
        if launched:
            trace.paused += process.pauses()
        if process.record.stop_ns and trace.run.duration_ns and launched:
            trace.paused.append((process.cut_ns, trace.run.duration_ns))

    def _note_losses(self, folder: Path) -> None:
        notices, records = self.trace.notices, [process.record for process in self.processes]
        if stopped := [process for process in self.processes if process.record.stop_ns]:
            first = min(stopped, key=lambda process: process.cut_ns)
            notices.append(
                f"Recording stopped {units.duration(first.cut_ns)} into the run, "
                f"because {_cause(first.record.stop_errno)}. "
                f"{units.plural(sum(record.lost for record in records), 'event')} after that were lost."
            )
        elif lost := sum(record.lost for record in records):
            notices.append(f"{units.plural(lost, 'task')} nested too deep to be recorded were lost.")
        if unmatched := sum(record.unmatched for record in records):
            notices.append(f"Ignored {units.plural(unmatched, 'task end')} without a begin.")
        if foreign := sum(record.foreign for record in records):
            notices.append(f"Ignored {units.plural(foreign, 'event')} timed by a clock domain of the program's own.")
        usage = (folder / "usage").read_bytes()[: USAGE.size] if (folder / "usage").is_file() else b""
        if len(usage) == USAGE.size and (refused := USAGE.unpack(usage)[1]):
            notices.append(
                f"No room on the disk, or under --max-size: all events were lost in {refused} of the processes."
            )


def _damage(process: Process) -> str:
    return f"{process.file.path.name} is damaged or cut off, so some of its events are missing."


def _cause(number: int) -> str:
    causes = {errno.EDQUOT: "the size limit was reached (raise --max-size)", errno.ENOSPC: "the disk was full"}
    return causes.get(number) or f"its file could not grow ({os.strerror(number % 256)})"
