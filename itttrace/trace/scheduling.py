"""Why threads did not get on: the kernel's account of them, and Python's garbage collections."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple


class Period(NamedTuple):
    """What a thread's counts rose by between two readings. Only notable ones are recorded."""

    pid: int
    tid: int
    start_ns: int
    end_ns: int
    cpu_ns: int
    wait_ns: int  # ready to run, but without a core
    # Only the probe reads the rest.
    system_ns: int = 0  # the part of `cpu_ns` in the kernel
    minor_faults: int = 0
    major_faults: int = 0
    sleeps: int = 0  # how often it gave up its core of its own accord


class InputWait(NamedTuple):
    """From the first to the last look that found a thread in one read of a pipe or the like."""

    pid: int
    tid: int
    start_ns: int
    end_ns: int


class Collection(NamedTuple):
    """Of garbage. It stops every Python thread of its process."""

    pid: int
    start_ns: int
    end_ns: int


class Floor(NamedTuple):
    """From `time_ns` on, the probe recorded no less than `least_ns` of a subject."""

    pid: int
    time_ns: int
    subject: str  # "gc", "cpu_wait", "page_faults", or one of the states that make a period notable
    least_ns: int


@dataclass
class Scheduling:
    # By the probe, from one edge of a traced call to another, of the threads that make them.
    probed: list[Period] = field(default_factory=list)
    # By the launcher, from one of its samples to the next, of any thread.
    sampled: list[Period] = field(default_factory=list)
    input_waits: list[InputWait] = field(default_factory=list)
    looks_ns: list[int] = field(default_factory=list)  # when it looked for those, in order
    collections: list[Collection] = field(default_factory=list)
    floors: list[Floor] = field(default_factory=list)
