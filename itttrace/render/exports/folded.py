"""Folded stacks for flame graph tools: a line for each stack, with its self time in nanoseconds."""

from __future__ import annotations

from collections.abc import Iterator

from itttrace.names import printable
from itttrace.views.exports.folded import StackTime


def folded_text(times: list[StackTime]) -> Iterator[str]:
    lines = sorted((printable(stack), self_ns) for stack, self_ns in times)
    return (f"{stack} {self_ns}\n" for stack, self_ns in lines)
