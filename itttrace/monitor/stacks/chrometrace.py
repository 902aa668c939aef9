"""py-spy's output, as a call tree and the moments at which each thread's stack changed.

For a sample that differs from the thread's last, it writes an end for each frame that has gone and
then a begin for each new one, all with one time. At its own end, it ends every frame: also those of
threads that died long before.
"""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

NO_FRAME = -1
# "thread (ID): NAME". The id is the kernel's if it is decimal.
THREAD = re.compile(r"thread \((?:(?P<tid>\d+)|0[xX]\w+)\)(?:: (?P<name>.*))?", re.DOTALL)


class Function(NamedTuple):
    name: str
    file: str


class Frame(NamedTuple):
    function: int
    line: int
    caller: int


class SampledThread:
    def __init__(self, python_id: int, title: str) -> None:
        parts = THREAD.fullmatch(title)
        if not parts:
            raise ValueError(f"no thread: {title}")
        self.python_id = python_id
        self.tid = int(parts["tid"] or 0) or None
        self.name = parts["name"] or ""
        # From each time on, the innermost frame. The last is NO_FRAME.
        self.times_us: list[int] = []
        self.frames: list[int] = []

    def move(self, time_us: int, frame: int) -> None:
        if self.times_us and self.times_us[-1] == time_us:
            self.frames[-1] = frame
        else:
            self.times_us.append(time_us)
            self.frames.append(frame)

    def end_by(self, time_us: int, least_us: int) -> None:
        """Cut the last stack short, but leave it the time that one sample stands for."""
        if len(self.times_us) > 1:
            *_, start_us, end_us = self.times_us
            self.times_us[-1] = min(end_us, max(time_us, start_us + least_us))


class Samples:
    def __init__(self, output: bytes) -> None:
        # Each with its number.
        self.functions: dict[Function, int] = {}
        self.frames: dict[Frame, int] = {}
        self.threads: list[SampledThread] = []
        self._open: dict[
            int, tuple[SampledThread, list[int]]
        ] = {}  # with its stack, by Python's id
        # The hook keeps the events from ever being in memory together.
        json.loads(output, object_hook=self._take)

    def _take(self, event: dict[str, Any]) -> dict[str, Any] | None:
        if "ph" not in event:  # its arguments
            return event
        if event["ph"] == "B":
            self._begin(event)
        else:
            self._end(event)
        return None

    def _begin(self, event: dict[str, Any]) -> None:
        python_id = event["tid"]
        if python_id not in self._open:
            self.threads.append(SampledThread(python_id, event["name"]))
            self._open[python_id] = (self.threads[-1], [NO_FRAME])
            return
        thread, stack = self._open[python_id]
        place = event["args"]
        function = Function(event["name"], place["filename"])
        number = self.functions.setdefault(function, len(self.functions))
        frame = Frame(number, place["line"], caller=stack[-1])
        stack.append(self.frames.setdefault(frame, len(self.frames)))
        thread.move(event["ts"], stack[-1])

    def _end(self, event: dict[str, Any]) -> None:
        thread, stack = self._open[event["tid"]]
        stack.pop()
        if stack:
            thread.move(event["ts"], stack[-1])
        else:
            del self._open[event["tid"]]
