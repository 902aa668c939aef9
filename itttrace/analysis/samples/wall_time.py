"""What a thread did while it was not in OpenVINO: measured where the probe can, else sampled."""

from __future__ import annotations

from dataclasses import dataclass

from itttrace.analysis.samples.blame import Blame, Role
from itttrace.analysis.samples.python import BlamedStacks, divide
from itttrace.trace.facts import Lifetime
from itttrace.trace.intervals import NEVER, Intervals
from itttrace.trace.spans import Thread

LAUNCH = "launch and Python's start"
EXIT = "Python's exit"


@dataclass(frozen=True)
class Pastime:
    name: str
    total_ns: int
    blame: Blame | None = None  # None for what is no line of the program
    samples: int | None = None  # None if it was measured


def pastimes(
    stacks: BlamedStacks, lifetime: Lifetime, thread: Thread, intervals: Intervals
) -> list[Pastime]:
    """Of a main thread, the largest first. What nothing explains is left out."""
    found = []
    for name, blame, during in _measured(lifetime):
        total_ns = int(intervals.overlap(during.start, during.end).sum())
        if total_ns:
            found.append(Pastime(name, total_ns, blame))
            intervals = intervals.without(during)
    for function in divide(stacks, thread, intervals):
        blame = Blame(function.role, function.name, function.file, function.line)
        found.append(Pastime(function.name, function.total_ns, blame, function.samples))
    return sorted(found, key=lambda pastime: -pastime.total_ns)


def _measured(lifetime: Lifetime) -> list[tuple[str, Blame | None, Intervals]]:
    measured: list[tuple[str, Blame | None, Intervals]] = []
    if lifetime.python_ready_ns is not None:
        measured.append((LAUNCH, None, Intervals.covering([0], [lifetime.python_ready_ns])))
    statements: dict[Blame, list[tuple[int, int]]] = {}
    for timed in lifetime.imports:
        blame = Blame(Role.IMPORT, f"import {timed.package}", timed.file, timed.line)
        statements.setdefault(blame, []).append((timed.start_ns, timed.end_ns))
    for blame, pairs in statements.items():
        measured.append((blame.name, blame, Intervals.of_pairs(pairs)))
    if lifetime.exit_ns is not None:
        measured.append((EXIT, None, Intervals.covering([lifetime.exit_ns], [NEVER])))
    return measured
