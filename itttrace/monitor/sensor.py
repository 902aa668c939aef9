"""One of the machine's counters."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

MILLI = 1e-3
MICRO = 1e-6
NANO = 1e-9


class Sensor(NamedTuple):
    name: str
    unit: str
    read: Callable[[], int]  # raises OSError or ValueError
    scale: float = 1  # units in one count
    wrap: int | None = None  # the count at which it starts again from 0
    slow: bool = False  # costly to read, or seldom refreshed
