"""Sampling in the launcher, while the program runs. docs/power.md describes the file that it writes."""

from __future__ import annotations

import sys
import threading
import time

TYPE_CHECKING = False  # whatever else is needed is imported by the thread, behind the program's back
if TYPE_CHECKING:
    from collections.abc import Callable
    from pathlib import Path
    from typing import Any, BinaryIO

DEFAULT_INTERVAL_S = 0.08  # in a virtual machine, waking up with cold caches costs more than all the reading
# Shares of one core at the default pace. A large tree or a crowded machine slows these jobs down instead.
USAGE_SHARE = 0.003
DISCOVERY_SHARE = 0.0005
STOP_TIMEOUT_S = 2.0  # a driver that hangs must not hold up the exit

_spent = time.perf_counter if sys.platform == "win32" else time.thread_time  # Windows counts CPU time in 16 ms steps


class Sampler:
    def __init__(self, path: Path, origin_ns: int, interval_s: float) -> None:
        self._path = path
        self._origin_ns = origin_ns
        self._interval_s = interval_s
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self, pid: int | None) -> None:
        """Sample the machine, and the tree of processes under `pid`, until `stop`."""
        thread = threading.Thread(target=self._run, args=(pid,), name="sampler", daemon=True)
        try:
            thread.start()
        except RuntimeError:  # at the limit of threads
            return
        self._thread = thread

    def stop(self) -> None:
        """Take a last sample."""
        self._stopping.set()
        if self._thread:
            self._thread.join(STOP_TIMEOUT_S)

    def _run(self, pid: int | None) -> None:
        try:
            with open(self._path, "ab", buffering=0) as file:
                self._record(file, pid)
        except Exception:  # such as a full disk. The program comes first, and the reader says where the samples stop.
            pass

    def _record(self, file: BinaryIO, pid: int | None) -> None:
        import json

        from itttrace.launch import processes, sensors

        encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode

        def write(record: dict[str, Any]) -> None:
            file.write(f"{encode(record)}\n".encode())

        surveys = sensors.survey().values()
        every = [sensor for found in surveys for sensor in found.sensors]
        write(
            {
                "counters": {each.name: {"unit": each.unit, "scale": each.scale, "wrap": each.wrap} for each in every},
                "unavailable": {name: why for found in surveys for name, why in found.unavailable.items()},
                "interval_ns": round(self._interval_s * 1e9),
                "idle": pid is None,
            }
        )
        tree = None if pid is None else processes.tree(pid)
        haste = max(DEFAULT_INTERVAL_S / self._interval_s, 1)
        usage, discovery = _Ration(USAGE_SHARE * haste), _Ration(DISCOVERY_SHARE * haste)
        failed: set[str] = set()
        slow_due = 0.0
        last = False
        while True:
            now = time.monotonic()
            if slow := last or now >= slow_due:
                slow_due = now + sensors.SLOW_S
            sample: dict[str, Any] = {"time_ns": time.monotonic_ns()}
            for sensor in every:
                try:
                    if slow or not sensor.slow:
                        sample[sensor.name] = sensor.read()
                except (OSError, ValueError) as error:
                    if sensor.name not in failed:
                        failed.add(sensor.name)
                        write({"unavailable": {sensor.name: str(error)}})
            if tree and (rows := usage.spend(tree.usage)) is not None:
                sample["processes"] = rows
            write(sample)
            if last:
                return
            if tree:
                # After the sample: until it calls exec, a new child would count its parent's memory again.
                discovery.spend(tree.discover)
            elapsed_s = (time.monotonic_ns() - self._origin_ns) / 1e9
            last = self._stopping.wait(self._interval_s - elapsed_s % self._interval_s)


class _Ration:
    """Holds a job to a share of one core, by skipping its turns."""

    BURST_S = 2.0  # so many seconds' worth can be saved up, which evens out a costly turn

    def __init__(self, share: float) -> None:
        self._share = share
        self._due = float("-inf")

    def spend(self, job: Callable[[], object]) -> object:
        now = time.monotonic()
        if now < self._due:
            return None
        before = _spent()
        result = job()
        self._due = max(self._due, now - self.BURST_S) + (_spent() - before) / self._share
        return result


def idle_baseline(path: Path, seconds: float) -> None:
    """Sample the machine for a while, before the program starts."""
    sampler = Sampler(path, time.monotonic_ns(), DEFAULT_INTERVAL_S)
    sampler.start(None)
    try:
        time.sleep(seconds)
    finally:
        sampler.stop()
