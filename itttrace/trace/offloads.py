"""What was recorded of the work that calls gave to a GPU or an NPU, before it is tied to them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from itttrace.trace.devices import DeviceTrack
from itttrace.trace.spans import Ints, Thread

UNKNOWN_QUEUE = -1


@dataclass(frozen=True)
class Kernels:
    """A chunk of one host thread, with a row for each task that enqueued OpenCL kernels."""

    thread: Thread
    has_starts: bool  # or else they are laid end to end, since the device's clock made no sense
    label: Ints  # of the task; indexes Trace.labels
    enqueued: Ints  # in order
    start: Ints  # of the task's first kernel
    duration: Ints  # of all its kernels


@dataclass(frozen=True)
class QueueUses:
    """When a host thread began to enqueue into which OpenCL queue, in order."""

    thread: Thread
    time: Ints
    made: Ints  # when that queue was made, which tells it from any other; or UNKNOWN_QUEUE
    maker: Ints  # the thread that made it


class ReadLayer(NamedTuple):
    name: str
    type: str
    kernel: str


@dataclass(frozen=True)
class Reading:
    """Counters that hold the times of one call: the latest that `thread` had begun by `time_ns`."""

    thread: Thread
    time_ns: int
    model: str  # Model.key
    layers: tuple[ReadLayer, ...]
    duration: Ints  # of each layer
    offset: Ints | None  # of each start, from the earliest; None if unknown
    profile: str = ""  # the name of the file to which an NPU wrote its own account of the call


@dataclass
class Offloads:
    # Kernels stay in their files: each of these makes a pass over those of one process.
    kernels: list[Callable[[], Iterator[Kernels]]] = field(default_factory=list)
    queue_uses: list[QueueUses] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)
    # What an NPU wrote of some of those calls, timed from its first task.
    profiles: list[tuple[Reading, list[DeviceTrack]]] = field(default_factory=list)
