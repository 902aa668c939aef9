"""When a Python thread had nothing to do, because it was waiting for a request or for input.

Inside a server's handler no wait is idle: somebody is waiting for the answer.
"""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from itttrace.analysis.samples.callers import bare_name
from itttrace.trace import Trace
from itttrace.trace.intervals import Intervals
from itttrace.trace.python_stacks import NO_CALLER, Origin, PythonFrame, Stretches
from itttrace.trace.spans import Mask, Thread

# The user's code that these call is a handler.
SERVERS = {
    *("aiohttp", "anyio", "django", "falcon", "fastapi", "flask", "gradio", "grpc", "http"),
    *("litestar", "quart", "sanic", "starlette", "tornado"),
}
# By module, the innermost functions of a thread that waits for work.
WAITS = {
    "asyncio.runners": {"run"},  # uvloop has no frames
    "concurrent.futures.thread": {"_worker"},
    "multiprocessing.connection": {"_recv", "_recv_bytes", "wait"},
    "multiprocessing.queues": {"get"},
    "multiprocessing.synchronize": {"__enter__", "wait"},
    "selectors": {"select"},
    "socket": {"accept", "readinto"},
    "ssl": {"read"},
    "threading": {"wait", "join", "_wait_for_tstate_lock", "_shutdown"},
}


class Idleness:
    def __init__(self, trace: Trace) -> None:
        frames = trace.python_stacks.frames
        self._threads = trace.python_stacks.threads
        self._in_handler = _in_handlers(frames)
        self._waits_for_work = np.array([_waits_for_work(frame) for frame in frames], np.bool_)
        self._input_waits: dict[Thread, list[tuple[int, int]]] = defaultdict(list)
        for wait in trace.scheduling.input_waits:
            # A wait that was seen only once has no length.
            self._input_waits[wait.pid, wait.tid].append((wait.start_ns, wait.end_ns + 1))

    def idle(self, thread: Thread) -> Intervals:
        """As far as it is known. A stack does not show a wait in `input` or `recv`, which are C."""
        input_waits = Intervals.of_pairs(self._input_waits[thread])
        stretches = self._threads.get(thread)
        if stretches is None:
            return input_waits
        waits_for_input = input_waits.overlap(stretches.start, stretches.end) > 0
        waits = waits_for_input | self._waits_for_work[stretches.frame]
        return _covered(stretches, waits & ~self._in_handler[stretches.frame])

    def handling(self, thread: Thread) -> Intervals:
        stretches = self._threads.get(thread)
        if stretches is None:
            return Intervals.covering()
        return _covered(stretches, self._in_handler[stretches.frame])


def _covered(stretches: Stretches, chosen: Mask) -> Intervals:
    return Intervals.covering(stretches.start[chosen], stretches.end[chosen])


def _waits_for_work(frame: PythonFrame) -> bool:
    return frame.origin is Origin.LIBRARY and bare_name(frame) in WAITS.get(frame.module, ())


def _in_handlers(frames: list[PythonFrame]) -> Mask:
    in_server = np.zeros(len(frames), np.bool_)
    in_handler = np.zeros(len(frames), np.bool_)
    for row, frame in enumerate(frames):
        if frame.caller != NO_CALLER:
            in_server[row] = in_server[frame.caller]
            in_handler[row] = in_handler[frame.caller]
        if frame.origin is Origin.USER:
            in_handler[row] = in_server[row]
        elif frame.module.partition(".")[0] in SERVERS:
            in_server[row] = True
    return in_handler
