"""The self time of each stack, from the best source of stacks that the input has."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from itttrace import vocabulary
from itttrace.analysis import Analysis
from itttrace.errors import Unavailable
from itttrace.tables.functions import functions
from itttrace.tables.stacks import joined, stacks
from itttrace.trace.nesting import ROOT
from itttrace.trace.spans import Kind, Label
from itttrace.trace.stacks import span_stacks


class StackTime(NamedTuple):
    stack: str  # as in the table `stacks`
    self_ns: int


def stack_times(analysis: Analysis) -> list[StackTime]:
    """Each stack once, and none without time."""
    for source in (_sampled_stacks, _nested_spans, _counted_layers, _sampled_functions):
        times: Counter[str] = Counter()
        try:
            for stack, self_ns in source(analysis):
                times[stack] += self_ns
        except Unavailable:
            continue
        if found := [StackTime(stack, ns) for stack, ns in times.items() if ns > 0]:
            return found
    raise Unavailable(
        f"nothing to export: this {analysis.trace.run.source} "
        "has no call stacks, spans or layers with times"
    )


def _sampled_stacks(analysis: Analysis) -> Iterator[StackTime]:
    frame = stacks(analysis).frame
    return map(StackTime, frame["stack"], frame["cpu_ns"].tolist())


def _nested_spans(analysis: Analysis) -> Iterator[StackTime]:
    """ITT frames are left out: they cover the same time again."""
    trace = analysis.trace
    spelled: list[str] = []
    for stack in span_stacks(trace, trace.select(lambda label: label.kind != Kind.FRAME)):
        text = _label_stack(trace.labels[stack.label])
        if stack.parent != ROOT:
            text = f"{spelled[stack.parent]};{text}"
        spelled.append(text)
        yield StackTime(text, stack.self_ns)


def _counted_layers(analysis: Analysis) -> Iterator[StackTime]:
    return _rows_as_stacks(analysis.layers, ["model", "type", "layer"], "self_ns")


def _sampled_functions(analysis: Analysis) -> Iterator[StackTime]:
    frame = functions(analysis).frame.dropna(subset="cpu_ns").fillna({"module": ""})
    return _rows_as_stacks(frame, ["module", "function"], "cpu_ns")


def _rows_as_stacks(frame: pd.DataFrame, levels: list[str], time: str) -> Iterator[StackTime]:
    spelled = [_stack(*names) for names in frame[levels].itertuples(index=False)]
    return map(StackTime, spelled, frame[time].tolist())


def _label_stack(label: Label) -> str:
    """A layer lies under its type."""
    return _stack(label.outer, vocabulary.task_title(label.domain, label.name))


def _stack(*names: str) -> str:
    return joined(name for name in names if name.strip()) or "[unnamed]"
