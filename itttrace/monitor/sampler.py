"""A thread of the launcher that takes samples at a steady pace while the program runs."""

from __future__ import annotations

import threading
import time

from itttrace.monitor import background

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from typing import BinaryIO

# In a virtual machine, waking up with cold caches costs more than all the reading.
DEFAULT_INTERVAL_S = 0.08
STOP_TIMEOUT_S = 2.0  # a driver that hangs must not hold up the exit


class Sampler:
    def __init__(self, path: str | Path, origin_ns: int, interval_s: float) -> None:
        self._path = path
        self._origin_ns = origin_ns
        self._interval_s = interval_s
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self, pid: int | None) -> None:
        """Sample the machine, and the tree of processes under `pid`, until `stop`."""
        self._thread = background.start("sampler", lambda: self._run(pid))

    def stop(self) -> None:
        """Take a last sample."""
        self._stopping.set()
        if self._thread:
            self._thread.join(STOP_TIMEOUT_S)

    def _run(self, pid: int | None) -> None:
        with open(self._path, "ab", buffering=0) as file:
            self._record(file, pid)

    def _record(self, file: BinaryIO, pid: int | None) -> None:
        from itttrace.monitor.recorder import Recorder  # here, it holds up nobody

        speed_up = max(DEFAULT_INTERVAL_S / self._interval_s, 1)
        recorder = Recorder(file, pid, self._interval_s, speed_up)
        stopping = False
        while not stopping:
            recorder.sample()
            # After the sample: until it calls exec, a new child would count its parent's memory
            # again.
            recorder.discover_processes()
            stopping = self._stopping.wait(self._until_next_sample_s())
        recorder.sample(last=True)

    def _until_next_sample_s(self) -> float:
        elapsed_s = (time.perf_counter_ns() - self._origin_ns) / 1e9
        return self._interval_s - elapsed_s % self._interval_s


def idle_baseline(path: str | Path, seconds: float) -> None:
    """Sample the machine for a while, before the program starts."""
    sampler = Sampler(path, time.perf_counter_ns(), DEFAULT_INTERVAL_S)
    sampler.start(None)
    try:
        time.sleep(seconds)
    finally:
        sampler.stop()
