"""From one process's ticks to the trace's nanoseconds."""

from __future__ import annotations

import numpy as np

from itttrace.trace.spans import Ints

FARTHEST_NS = 2.0**61
LONGEST_RUN_NS = 400 * 86_400 * 10**9  # a time beyond this is damage


class Clock:
    """The line through the process's first and last pair of readings. Any pair that strays from the rest is damage."""

    def __init__(self, origin_tick: int, origin_ns: int, ticks: Ints, times_ns: Ints) -> None:
        self.origin_tick, self.origin_ns, self.scale = origin_tick, origin_ns, 1.0
        elapsed = (ticks - origin_tick).astype(float)
        scales = (times_ns - origin_ns) / np.maximum(elapsed, 1)
        plausible = (elapsed > 0) & (scales > 0.01) & (scales < 100)
        if plausible.any():
            elapsed, scales = elapsed[plausible], scales[plausible]
            agreeing = np.abs(scales / np.sort(scales)[len(scales) // 2] - 1) < 0.02
            self.scale = float(scales[np.argmax(elapsed * agreeing)])

    def ns(self, ticks: Ints) -> Ints:
        elapsed = (ticks - self.origin_tick) * self.scale
        times: Ints = np.clip(elapsed, -FARTHEST_NS, FARTHEST_NS, out=elapsed).astype(np.int64)
        times += self.origin_ns
        return times
