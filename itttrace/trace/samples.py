"""What a sampling profiler saw."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import pandas as pd

# VTune's names for rows that are no function or task.
OTHERS = "[Others]"  # all that a summary does not list
OUTSIDE_TASKS = "[Outside any task]"


class Frame(NamedTuple):
    """A node of the call tree."""

    function: str
    module: str = ""
    caller: int = -1  # an earlier row of Profile.frames, or -1 at a root


@dataclass
class Offload:
    """The work on a GPU or an NPU, as a report sums it up."""

    # device, name, count and total_ns, with the rows OTHERS and OUTSIDE_TASKS.
    tasks: pd.DataFrame | None = None
    only_flagged: bool = False  # `tasks` has just those that VTune found fault with
    lost_tasks: bool = False  # some rows could not be read
    busy_ns: dict[str, int] = field(default_factory=dict)  # by GPU engine; "" is the whole GPU
    transferred_bytes: dict[str, int] = field(default_factory=dict)  # by NPU, to and from memory

    def __bool__(self) -> bool:
        return self.tasks is not None or bool(self.busy_ns or self.transferred_bytes)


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
    sampled_while: str = ""  # "the GPU was idle", if the samples are not of the whole run
    # Of a report that has no spans, only their totals: domain, name, count, total_ns, self_ns and
    # cpu_ns.
    task_totals: pd.DataFrame | None = None
    unlisted_tasks_ns: int = 0
    outside_tasks_ns: int = 0  # CPU time
    tasks_may_nest: bool = False  # so that neither their total_ns nor their cpu_ns has a sum
    lost_tasks: bool = False  # some rows could not be read
    offload: Offload = field(default_factory=Offload)

    @property
    def has_task_totals(self) -> bool:
        """Of the host or of a device."""
        return self.task_totals is not None or bool(self.offload)

    def add(self, function: str, module: str = "", caller: int = -1) -> int:
        self.frames.append(Frame(function, module, caller))
        return len(self.frames) - 1
