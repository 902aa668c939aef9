"""The time in each distinct stack of nested spans, over all threads."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from itttrace.trace import Trace
from itttrace.trace.intervals import NEVER
from itttrace.trace.nesting import ROOT, Nesting, nested
from itttrace.trace.spans import Ints, Mask, Spans, Thread


@dataclass(frozen=True)
class SpanStack:
    parent: int  # an earlier stack, or ROOT
    label: int  # of the innermost span
    self_ns: int


@dataclass(frozen=True)
class _Parents:
    """Spans that others may lie inside, by their number, after an entry for the root."""

    number: Ints
    end: Ints
    stack: Ints

    def open_at(self, time_ns: int) -> _Parents:
        rows = self.end > time_ns
        return _Parents(self.number[rows], self.end[rows], self.stack[rows])


_ONLY_ROOT = _Parents(np.array([ROOT]), np.array([NEVER]), np.array([ROOT]))


def span_stacks(trace: Trace, wanted: Mask) -> list[SpanStack]:
    numbering = _StackNumbering(len(trace.labels))
    total_ns = np.zeros(0, np.int64)
    for spans, nesting in nested(trace, wanted):
        stack = numbering.number(spans, nesting)
        total_ns = np.pad(total_ns, (0, len(numbering.stacks) - len(total_ns)))
        np.add.at(total_ns, stack, spans.end - spans.start)

    self_ns = total_ns.tolist()
    for number, (parent, _) in enumerate(numbering.stacks):
        if parent != ROOT:
            self_ns[parent] -= int(total_ns[number])
    return [
        SpanStack(parent, label, max(time_ns, 0))
        for (parent, label), time_ns in zip(numbering.stacks, self_ns, strict=True)
    ]


class _StackNumbering:
    """Gives each stack a number as the chunks go by."""

    def __init__(self, labels: int) -> None:
        self.stacks: dict[tuple[int, int], int] = {}  # by the parent's stack and the label
        self._labels = labels
        self._thread: Thread | None = None
        self._parents = _ONLY_ROOT

    def number(self, spans: Spans, nesting: Nesting) -> Ints:
        """The stack of each span."""
        if spans.thread != self._thread:
            self._thread = spans.thread
            self._parents = _ONLY_ROOT
        earlier = self._parents.open_at(spans.start[0])
        number = np.append(earlier.number, nesting.number)
        stack = np.append(earlier.stack, np.empty_like(spans.label))
        self._parents = _Parents(number, np.append(earlier.end, spans.end), stack)

        new = stack[len(earlier.stack) :]  # a view, filled in level by level
        parent_rows = number.searchsorted(nesting.parent)
        levels = pd.Series(nesting.depth).groupby(nesting.depth).indices
        for _, rows in sorted(levels.items()):
            new[rows] = self._children(stack[parent_rows[rows]], spans.label[rows])
        return new

    def _children(self, parent: Ints, label: Ints) -> Ints:
        codes, pairs = pd.factorize(parent * self._labels + label)
        numbers = [
            self.stacks.setdefault(divmod(pair, self._labels), len(self.stacks))
            for pair in pairs.tolist()
        ]
        return np.array(numbers, np.int64).take(codes)
