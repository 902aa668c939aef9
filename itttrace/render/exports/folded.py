"""Folded stacks for flame graph tools: a line for each stack, with its self time in nanoseconds."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from itttrace.names import printable
from itttrace.views.exports.folded import Stack

SEPARATOR = ";"


class _Step(NamedTuple):
    """A stack's own line or, if `text` ends in the separator, all the lines beneath it."""

    text: str
    stack: Stack
    prefix_length: int


def folded_text(root: Stack) -> Iterator[str]:
    """In sorted order. Only one stack is ever spelled out, as the text grows with depth squared."""
    prefix = ""
    pending = _steps(root, 0)
    while pending:
        step = pending.pop()
        prefix = prefix[: step.prefix_length] + step.text
        if step.text.endswith(SEPARATOR):
            pending += _steps(step.stack, len(prefix))
        else:
            yield f"{prefix} {step.stack.self_ns}\n"


def _steps(parent: Stack, prefix_length: int) -> list[_Step]:
    """The last first. A stack's two steps sort apart: "a b" comes between "a" and "a;b"."""
    steps = []
    for name, stack in parent.children.items():
        text = printable(name)
        if stack.self_ns > 0:
            steps.append(_Step(text, stack, prefix_length))
        if stack.children:
            steps.append(_Step(text + SEPARATOR, stack, prefix_length))
    return sorted(steps, key=lambda step: step.text, reverse=True)
