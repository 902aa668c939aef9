"""What a sampling profiler saw."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import pandas as pd


class Frame(NamedTuple):
    """A node of the call tree."""

    function: str
    module: str = ""
    caller: int = -1  # an earlier row of Profile.frames, or -1 at a root


@dataclass
class Profile:
    """Sampled functions and call stacks. Empty for inputs that hold none."""

    frames: list[Frame] = field(default_factory=list)
    # A row for each sample: frame (the innermost), pid, tid, time_ns, and whichever were measured
    # of cpu_ns, clockticks and instructions. The rows of a report have no pid, tid or time_ns, but
    # may name their `task` or `thread`.
    samples: pd.DataFrame | None = None
    missing: str = ""  # why there are no samples, where the reader knows
    flat: bool = False  # a report that names no callers
    unlisted_ns: int = 0  # CPU time that a summary gives only as [Others]
    # Of a report that has no spans, only their totals: domain, name, count, total_ns, self_ns.
    task_totals: pd.DataFrame | None = None
    unlisted_tasks_ns: int = 0

    def add(self, function: str, module: str = "", caller: int = -1) -> int:
        self.frames.append(Frame(function, module, caller))
        return len(self.frames) - 1
