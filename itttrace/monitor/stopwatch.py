"""What a recurring job of the launcher costs."""

from __future__ import annotations

import sys
import time
from collections import deque

# Windows counts CPU time in 16 ms steps. So the wall clock stands in, and since that also counts
# the waits for a core, the least of a few turns.
_now = time.perf_counter if sys.platform == "win32" else time.thread_time
TURNS = 3 if sys.platform == "win32" else 1


class Stopwatch:
    def __init__(self) -> None:
        self._start = 0.0
        self._costs_s = deque([0.0], maxlen=TURNS)

    @property
    def cost_s(self) -> float:
        """Of one turn, lately."""
        return min(self._costs_s)

    def __enter__(self) -> None:
        self._start = _now()

    def __exit__(self, *error: object) -> None:
        self._costs_s.append(_now() - self._start)
