"""What a GPU or an NPU ran, and when.

A device works while host threads enqueue and wait, so its time is the same time over again. Its
tracks are therefore kept apart from `Trace.spans`, from which every sum of the host's time is made.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from itttrace.trace.spans import Spans

NO_HOST = (0, 0)  # the thread of work whose input shows no host


class Starts(Enum):
    """How far a track's start times are known. Its durations are always measured."""

    MEASURED = "measured"  # on the clock of the rest of the trace
    ALIGNED = "aligned"  # measured on the device's own clock, and then moved into their call
    END_TO_END = "end_to_end"  # not measured: each begins where the one before it ends


class Work(NamedTuple):
    """What a span of a device stands for."""

    name: str  # of a layer, as in the table `layers`; of an engine's task, its own
    type: str = ""


@dataclass(frozen=True, eq=False)
class DeviceTrack:
    """One model's layers on one device, or the tasks of one engine.

    `chunks` makes a pass over its spans, which may overlap: non-empty chunks, thread after thread
    and in start order. Their thread is the host's that handed the work over, and their labels
    index `work`.
    """

    device: str  # "GPU.0", "NPU"
    model: str  # Model.key
    starts: Starts
    work: Sequence[Work]
    chunks: Callable[[], Iterator[Spans]]
    engine: str = ""  # "Cluster (0) DPU". Its tasks are parts of layers, and never added to them.

    @property
    def domain(self) -> str:
        """What stands beside its spans in a table, where the host's have their ITT domain."""
        return f"{self.device} {self.engine}".rstrip()
