"""The calls that wait for an engine, which serves them in the order of their arrival."""

from __future__ import annotations

import heapq
from collections import defaultdict, deque
from collections.abc import Container
from typing import NamedTuple

from itttrace.trace.facts import Engine
from itttrace.trace.intervals import NEVER


class Call(NamedTuple):
    deadline_ns: int  # by when it was over; NEVER for an asynchronous call that nothing timed
    row: int  # counts up in the order of arrival


class Queue:
    """The calls that one engine has yet to serve."""

    def __init__(self, arrivals: list[Call]) -> None:
        self._arrivals = arrivals  # shared with the model's other queues, and still growing
        self._admitted = 0
        self._dated: list[Call] = []  # a heap, by deadline
        self._undated: deque[Call] = deque()
        self._set_aside: list[Call] = []  # over too soon for the last execution that asked

    def can_serve(self, start_ns: int, end_ns: int) -> bool:
        """Whether a call lasts as long as such an execution. If so, `serve` gives it."""
        for call in self._set_aside + self._arrivals[self._admitted :]:
            if call.deadline_ns == NEVER:
                self._undated.append(call)
            elif call.deadline_ns >= start_ns:
                heapq.heappush(self._dated, call)
        self._admitted = len(self._arrivals)
        self._set_aside = []
        while self._dated and self._dated[0].deadline_ns < end_ns:
            self._set_aside.append(heapq.heappop(self._dated))
        return bool(self._dated or self._undated)

    def serve(self, next_end_ns: int, remove: bool) -> Call:
        """`next_end_ns` is the soonest that a later execution of this engine ends."""
        if self._undated_goes_first(next_end_ns):
            return self._undated.popleft() if remove else self._undated[0]
        return heapq.heappop(self._dated) if remove else self._dated[0]

    def _undated_goes_first(self, next_end_ns: int) -> bool:
        """The call that had to be over first wins, unless it is the younger and can still wait."""
        if not self._undated or not self._dated:
            return bool(self._undated)
        urgent = self._dated[0]
        return self._undated[0].row < urgent.row and next_end_ns <= urgent.deadline_ns


class Queues:
    """Under HETERO a call passes through each of its model's engines, and elsewhere through one."""

    def __init__(self, split_models: Container[str]) -> None:
        self._split_models = split_models
        self._arrivals: dict[int, dict[str, list[Call]]] = defaultdict(lambda: defaultdict(list))
        self._queues: dict[tuple[int, str, str], Queue] = {}

    def add(self, pid: int, model: str, call: Call) -> None:
        self._arrivals[pid][model].append(call)

    def models(self, pid: int) -> list[str]:
        """Those that the process has called so far."""
        return list(self._arrivals[pid])

    def of(self, engine: Engine, model: str) -> Queue:
        part = engine.name if model in self._split_models else ""
        lane = engine.pid, model, part
        if lane not in self._queues:
            self._queues[lane] = Queue(self._arrivals[engine.pid][model])
        return self._queues[lane]
