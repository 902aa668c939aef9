"""Where the program's Python threads were, as a sampler outside the program saw it."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from itttrace.trace.spans import Ints, Thread

NO_CALLER = -1


class Origin(Enum):
    """Whose code a function is."""

    USER = "user"
    LIBRARY = "library"  # the standard library, and what is installed beside it
    IMPORT = "import"  # Python's machinery for importing
    PROBE = "probe"  # ours: beneath it lies a call of OpenVINO, or our own work


class PythonFrame(NamedTuple):
    """A node of the call tree."""

    function: str
    file: str
    line: int  # the one that was running
    module: str  # as it is imported: "numpy.linalg", "__main__"
    origin: Origin
    caller: int = NO_CALLER  # an earlier row of PythonStacks.frames


@dataclass(frozen=True)
class Stretches:
    """Of one thread, in order. Each lasts from the first sample of a stack to that of the next.

    So the thread was certainly in that stack at the start, but may have left it long before the
    end. Only sums over many stretches, or one much longer than the pace of sampling, are times.
    """

    frame: Ints  # the innermost
    start: Ints
    end: Ints


@dataclass
class PythonStacks:
    frames: list[PythonFrame] = field(default_factory=list)
    # A thread whose id in the kernel is not known has a negative one.
    threads: dict[Thread, Stretches] = field(default_factory=dict)
    rate_hz: float = 0  # the mean
    sampler_cpu_ns: int | None = None
    dormant: set[Thread] = field(default_factory=set)  # those that took next to no CPU time
