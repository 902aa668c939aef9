"""A stretch of one process's life, and the py-spy that samples it."""

from __future__ import annotations

import time
from typing import NamedTuple

from itttrace.monitor.stacks.chrometrace import SampledThread, Samples
from itttrace.monitor.stacks.spy import Spy
from itttrace.monitor.stacks.systems import system

# py-spy writes only at its end. These bound its memory, and what is lost with the launcher.
LONGEST_NS = 30 * 10**9
MOST_BYTES = 100 * 10**6
CPU_PERIOD_NS = 10**9  # between readings of each thread's CPU time
MAIN_THREAD = "MainThread"


class CpuReading(NamedTuple):
    time_ns: int
    cpu_ns: int  # since the thread or process began


class Segment:
    def __init__(self, number: int, pid: int, image: bytes, spy: Spy) -> None:
        self.number = number
        self.pid = pid
        self.image = image
        self.spy = spy
        self.main_tid = system.main_thread_id(pid)
        self.is_stopping = False
        self._look_ns = spy.started_ns
        self.thread_cpu: dict[int, CpuReading] = {}  # the latest reading of each
        self._cpu_due_ns = spy.started_ns + CPU_PERIOD_NS // 2
        self._attached: CpuReading | None = None  # of py-spy
        self._alive: set[int] = set()
        self._gone_ns: int | None = None  # when we found that the process had ended
        self._last_seen_ns: dict[int, int] = {}  # of the threads that have ended

    def note_threads(self, is_running: bool) -> None:
        """py-spy does not say when a thread ends, nor notice an exec."""
        if not is_running and system.image(self.pid) is None:
            # It does notice the end of the process, and sooner than we do, except under Wine.
            self._gone_ns = self._gone_ns or time.perf_counter_ns()
            return
        alive = set(system.thread_ids(self.pid) if is_running else ())
        for tid in self._alive - alive:
            self._last_seen_ns[tid] = self._look_ns
        self._alive = alive
        self._look_ns = time.perf_counter_ns()
        if self._look_ns >= self._cpu_due_ns:
            self._read_cpu_times()

    def _read_cpu_times(self) -> None:
        """They tell the threads that sleep from those that work."""
        self._cpu_due_ns = self._look_ns + CPU_PERIOD_NS
        for tid in self._alive:
            if cpu_ns := system.thread_cpu_ns(self.pid, tid):
                self.thread_cpu[tid] = CpuReading(self._look_ns, cpu_ns)

    def sample_cost_ns(self, now_ns: int) -> float | None:
        """py-spy's CPU time for one sample, once it has been at work long enough to tell."""
        if not self.spy.has_begun():
            return None
        if self._attached is None:
            self._attached = CpuReading(now_ns, self.spy.cpu_so_far_ns())
        elapsed_ns = now_ns - self._attached.time_ns
        if elapsed_ns < CPU_PERIOD_NS:
            return None
        samples = self.spy.rate_hz * elapsed_ns / 1e9
        return (self.spy.cpu_so_far_ns() - self._attached.cpu_ns) / samples

    def is_full(self, now_ns: int) -> bool:
        if not self.spy.has_begun():  # it is reading the interpreter's symbols
            return False
        return now_ns - self.spy.started_ns > LONGEST_NS or self.spy.resident_bytes() > MOST_BYTES

    def stop(self) -> None:
        if not self.is_stopping:
            self.is_stopping = True
            self.spy.stop()

    def samples(self, output: bytes) -> Samples:
        samples = Samples(output)
        origin_ns = self.spy.origin_ns()
        for thread in samples.threads:
            if thread.name == MAIN_THREAD:  # after a fork, some Pythons keep the parent's id
                thread.tid = self.main_tid or thread.tid
            last_seen_ns = self._end_of(thread)
            if last_seen_ns is not None:
                thread.end_by((last_seen_ns - origin_ns) // 1000, 10**6 // self.spy.rate_hz)
        return samples

    def _end_of(self, thread: SampledThread) -> int | None:
        """When it was last seen, or 0 if never. None if it has outlived the segment."""
        if thread.tid is None:  # it may be any of those that have ended
            return min(self._last_seen_ns.values(), default=self._gone_ns)
        if thread.tid in self._alive:
            return self._gone_ns
        return self._last_seen_ns.get(thread.tid, 0)
