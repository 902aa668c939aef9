"""Times Python's garbage collections, without running a line of Python in one.

A callback in Python would be where a signal's handler runs after every long collection, and what
that raised, such as KeyboardInterrupt, would be printed and lost. So this one is made of parts in
C: `callback("start", info)` is `getattr(stopwatch, "start", info)`, whose getter steps an iterator.
"""

from __future__ import annotations

import gc
import time
from _collections import deque  # type: ignore[import-not-found]
from _functools import partial  # type: ignore[import-not-found]
from itertools import repeat
from operator import itemgetter

MOST_KEPT = 4096  # between two calls of `finished`; the oldest go

_callbacks = gc.callbacks
_clock = iter(time.perf_counter_ns, None)
_latest_start = deque([time.perf_counter_ns()], maxlen=1)
_finished = deque(maxlen=MOST_KEPT)
_starts = map(itemgetter(0), repeat(_latest_start))


class _Stopwatch:
    start = property(partial(next, map(_latest_start.append, _clock)))
    stop = property(partial(next, map(_finished.append, zip(_starts, _clock))))  # noqa: B905


def watch() -> None:
    _callbacks.insert(0, partial(getattr, _Stopwatch()))


def finished() -> list[tuple[int, int]]:
    """The start and end of each collection since the last call."""
    collections = []
    while _finished:
        try:
            collections.append(_finished.popleft())
        except IndexError:  # another thread was quicker
            break
    return collections
