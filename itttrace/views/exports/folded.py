"""The self time of each stack, from the best source of stacks that the input has."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

import pandas as pd

from itttrace import vocabulary
from itttrace.analysis import Analysis
from itttrace.errors import Unavailable
from itttrace.tables.functions import functions
from itttrace.tables.sampled import is_pythons
from itttrace.tables.stacks import joined, stacks
from itttrace.trace.nesting import ROOT
from itttrace.trace.spans import Kind, Label
from itttrace.trace.stacks import span_stacks


@dataclass(eq=False, slots=True)
class Stack:
    """A tree, so that a name is held once however many stacks pass through it."""

    self_ns: int = 0
    children: dict[str, Stack] = field(default_factory=dict, repr=False)

    def add(self, path: str, self_ns: int) -> Stack:
        """Count time for a stack beneath this one, spelled as in the table `stacks`."""
        stack = self
        for name in path.split(";"):
            if name not in stack.children:
                stack.children[name] = Stack()
            stack = stack.children[name]
        stack.self_ns += self_ns
        return stack

    def has_time(self) -> bool:
        pending = [self]
        while pending:
            stack = pending.pop()
            if stack.self_ns > 0:
                return True
            pending += stack.children.values()
        return False


def stack_times(analysis: Analysis) -> Stack:
    """The root, which has no name."""
    sources = [sampled_stacks, _nested_spans, _counted_layers, _sampled_functions]
    if is_pythons(analysis.trace):  # its stacks are given only when they are asked for
        sources = [_nested_spans, _counted_layers]
    for source in sources:
        with suppress(Unavailable):
            root = source(analysis)
            if root.has_time():
                return root
    if is_pythons(analysis.trace):
        raise Unavailable("nothing to export but Python's stacks: ask for the table `stacks`")
    raise Unavailable(
        f"nothing to export: this {analysis.trace.run.source} "
        "has no call stacks, spans or layers with times"
    )


def sampled_stacks(analysis: Analysis) -> Stack:
    frame = stacks(analysis).frame
    time = "self_ns" if is_pythons(analysis.trace) else "cpu_ns"
    return _tree(frame["stack"], frame[time].tolist())


def _nested_spans(analysis: Analysis) -> Stack:
    """ITT frames are left out: they cover the same time again."""
    trace = analysis.trace
    root = Stack()
    numbered = {ROOT: root}
    found = span_stacks(trace, trace.select(lambda label: label.kind != Kind.FRAME))
    for number, stack in enumerate(found):
        path = _label_path(trace.labels[stack.label])
        numbered[number] = numbered[stack.parent].add(path, stack.self_ns)
    return root


def _counted_layers(analysis: Analysis) -> Stack:
    return _rows_as_stacks(analysis.layers, ["model", "type", "layer"], "self_ns")


def _sampled_functions(analysis: Analysis) -> Stack:
    frame = functions(analysis).frame.dropna(subset="cpu_ns").fillna({"module": ""})
    return _rows_as_stacks(frame, ["module", "function"], "cpu_ns")


def _rows_as_stacks(frame: pd.DataFrame, levels: list[str], time: str) -> Stack:
    paths = [_path(*names) for names in frame[levels].itertuples(index=False)]
    return _tree(paths, frame[time].tolist())


def _tree(paths: Iterable[str], times: Iterable[int]) -> Stack:
    root = Stack()
    for path, self_ns in zip(paths, times, strict=True):
        root.add(path, self_ns)
    return root


def _label_path(label: Label) -> str:
    """A layer lies under its type."""
    return _path(label.outer, vocabulary.task_title(label.domain, label.name))


def _path(*names: str) -> str:
    return joined(name for name in names if name.strip()) or "[unnamed]"
