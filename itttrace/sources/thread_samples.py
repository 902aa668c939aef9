"""The entries "threads" and "input" of the launcher's samples."""

from __future__ import annotations

from typing import Any

import numpy as np

from itttrace.trace.scheduling import InputWait, Period, Scheduling


class ThreadSamples:
    def __init__(self, scheduling: Scheduling, origin_ns: int) -> None:
        self._scheduling = scheduling
        self._origin_ns = origin_ns
        self._looked_ns = 0

    def take(self, sample: dict[str, Any], time_ns: int) -> None:
        """Takes its entries out of the sample. Raises what a damaged line does."""
        activities = sample.pop("threads", None)
        input_waits = sample.pop("input", None)
        if activities is not None:
            for pid, tid, cpu_ns, wait_ns in map(_whole_numbers, activities):
                period = Period(pid, tid, self._looked_ns, time_ns, cpu_ns, wait_ns)
                self._scheduling.sampled.append(period)
            self._looked_ns = time_ns
        if input_waits is not None:
            for pid, tid, start_ns, end_ns in map(_whole_numbers, input_waits):
                wait = InputWait(pid, tid, start_ns - self._origin_ns, end_ns - self._origin_ns)
                self._scheduling.input_waits.append(wait)
            self._scheduling.looks_ns.append(time_ns)


def _whole_numbers(row: list[Any]) -> list[int]:
    return [int(np.int64(cell)) for cell in row]  # which refuses any past 64 bits
