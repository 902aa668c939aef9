"""The lines of stacks.jsonl."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from itttrace.sources import text
from itttrace.sources.python_stacks.tree import CallTree, SourceFile, is_torn, source_file
from itttrace.trace.intervals import NEVER
from itttrace.trace.python_stacks import NO_CALLER, Stretches
from itttrace.trace.spans import Ints


@dataclass(frozen=True)
class CpuReading:
    time_ns: int
    cpu_ns: int  # since the thread began


@dataclass(frozen=True)
class SampledThread:
    tid: int | None
    python_id: int
    name: str
    cpu: CpuReading | None
    stretches: Stretches  # their frame is NO_CALLER while it runs no Python code


@dataclass(frozen=True)
class Segment:
    pid: int
    main_tid: int
    rate_hz: float
    start_ns: int  # of its first sample
    end_ns: int
    threads: list[SampledThread]


@dataclass(frozen=True)
class Failure:
    pid: int
    cause: str  # one of layout.StacksFailure
    detail: str


class Records:
    def __init__(self, origin_ns: int) -> None:
        self._origin_ns = origin_ns
        self.tree = CallTree()
        self.segments: list[Segment] = []
        self.failures: list[Failure] = []
        self.unfinished: dict[int, int] = {}  # segment: when it began
        self.cpu_ns = 0
        self.stacks = 0  # that were read, each of one thread
        self.errors = 0  # samples that could not be taken
        self.damaged = 0  # lines

    def add(self, line: bytes) -> None:
        try:
            self._add(json.loads(text.sound_json(line.decode())))
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError):
            is_whole = line.endswith(b"\n")  # a last line may simply be cut off
            if is_whole and line.strip():
                self.damaged += 1

    def _add(self, record: dict[str, Any]) -> None:
        kind = record["record"]
        if kind == "began":
            self.unfinished[record["segment"]] = self._since_origin(record["time_ns"])
        elif kind == "failed":
            failure = Failure(_count(record["pid"]), str(record["cause"]), str(record["detail"]))
            self.failures.append(failure)
        elif kind == "ended":
            self.unfinished.pop(record["segment"], None)
            self.cpu_ns += _count(record["cpu_ns"])
            if record.get("threads"):
                self._add_segment(record)

    def _add_segment(self, record: dict[str, Any]) -> None:
        pid = _count(record["pid"])
        origin_ns = self._since_origin(record["origin_ns"])
        rows = self._add_frames(record)
        threads = [self._thread(thread, pid, origin_ns, rows) for thread in record["threads"]]
        segment = Segment(
            pid=pid,
            main_tid=_count(record.get("main_tid") or pid),
            rate_hz=_count(record["rate_hz"]),
            start_ns=min(int(thread.stretches.start[0]) for thread in threads),
            end_ns=max(int(thread.stretches.end[-1]) for thread in threads),
            threads=threads,
        )
        self.stacks += _count(record["stacks"])
        self.errors += _count(record["errors"])
        self.segments.append(segment)

    def _add_frames(self, record: dict[str, Any]) -> Ints:
        """The row in the tree of each of the segment's frames, and last that of no frame."""
        probe = str(record["probe"])
        files = [source_file(str(path), str(package), probe) for path, package in record["files"]]
        functions: list[tuple[str, SourceFile]] = [
            (str(name), files[file]) for name, file in record["functions"]
        ]
        rows: list[int] = []
        for function, line, caller in record["frames"]:
            name, file = functions[function]
            caller_row = NO_CALLER if caller == NO_CALLER else rows[caller]
            if is_torn(name, line):
                rows.append(caller_row)
            else:
                rows.append(self.tree.add(name, file, _count(line), caller_row))
        return np.array([*rows, NO_CALLER], np.int64)

    def _thread(
        self, thread: dict[str, Any], pid: int, origin_ns: int, rows: Ints
    ) -> SampledThread:
        steps_us = np.array([_count(step) for step in thread["steps_us"]], np.int64)
        frames = rows[np.array(thread["frames"], np.int64)]
        if frames.shape != steps_us.shape or steps_us.sum(dtype=float) * 1000 >= NEVER:
            raise ValueError
        times = origin_ns + steps_us.cumsum() * 1000
        tid = thread["tid"]
        if tid is None and self.tree.is_under_main(int(frames[0])):
            tid = pid
        return SampledThread(
            tid=None if tid is None else _count(tid),
            python_id=int(thread["python_id"]),
            name=str(thread["name"]),
            cpu=self._cpu_reading(*thread["cpu"]) if thread.get("cpu") else None,
            stretches=Stretches(frame=frames[:-1], start=times[:-1], end=times[1:]),
        )

    def _cpu_reading(self, time_ns: Any, cpu_ns: Any) -> CpuReading:
        return CpuReading(self._since_origin(time_ns), _count(cpu_ns))

    def _since_origin(self, time_ns: Any) -> int:
        return _count(time_ns) - self._origin_ns


def _count(value: Any) -> int:
    if not 0 <= value < NEVER:
        raise ValueError
    return int(value)
