"""How often to sample.

A short run needs many samples for its shares to be right. But a sample takes CPU time, which comes
out of the program's own while that keeps every core busy.
"""

from __future__ import annotations

from itttrace.monitor.processes import usable_cores

OPENING_HZ = 500
OPENING_NS = 10 * 10**9
USUAL_HZ = 100
SATURATED_HZ = 10
# Of a core: what one process's samples may cost at the first two rates.
OPENING_SHARE = 0.15
USUAL_SHARE = 0.05

SATURATED_SHARE = 0.75  # of all the cores that the program may use
PERIOD_NS = 500_000_000  # over which its use of them is judged
CALM_PERIODS = 4  # in a row, before the rate rises again: each change costs an attachment


class Pace:
    def __init__(self, fixed_hz: int | None, cores: int | None = None) -> None:
        self._fixed_hz = fixed_hz
        self._cores = cores or usable_cores()
        self._opening_end_ns: int | None = None
        self._period_start_ns = 0
        self._cpu_ns: dict[int, int] = {}  # of each process, at the start of the period
        self._calm_periods = CALM_PERIODS
        self._was_held_up = False
        self.is_opening = True

    @property
    def is_saturated(self) -> bool:
        return self._calm_periods < CALM_PERIODS

    def rate_hz(self, processes: int, sample_cost_ns: float = 0) -> int:
        """For one of so many Python processes. A sample costs more with each thread and frame."""
        if self._fixed_hz:
            return self._fixed_hz
        if self.is_saturated:
            return SATURATED_HZ
        full_hz = OPENING_HZ if self.is_opening else USUAL_HZ
        if sample_cost_ns:
            full_hz = min(full_hz, int(self._most_share() * 1e9 / sample_cost_ns))
        shared_hz = full_hz * self._cores // max(processes, self._cores)
        return max(shared_hz, SATURATED_HZ)

    def observe(self, now_ns: int, cpu_ns: dict[int, int], held_up: bool) -> None:
        """Take in the CPU time of each process so far.

        `held_up` says that the launcher did not run when it meant to. Then the program may have
        been stopped with it, as by Ctrl+Z, and its idleness is no sign of a free core.
        """
        self._was_held_up |= held_up
        if self._opening_end_ns is None:
            self._opening_end_ns = now_ns + OPENING_NS
        elif now_ns - self._period_start_ns < PERIOD_NS:
            return
        elif self._busy_cores(now_ns, cpu_ns) >= SATURATED_SHARE * self._cores:
            self._calm_periods = 0
        elif self.is_saturated:
            self._calm_periods = 0 if self._was_held_up else self._calm_periods + 1
        self.is_opening = now_ns < self._opening_end_ns
        self._period_start_ns = now_ns
        self._cpu_ns = cpu_ns
        self._was_held_up = False

    def _most_share(self) -> float:
        return OPENING_SHARE if self.is_opening else USUAL_SHARE

    def _busy_cores(self, now_ns: int, cpu_ns: dict[int, int]) -> float:
        used_ns = [total - self._cpu_ns.get(pid, 0) for pid, total in cpu_ns.items()]
        elapsed_ns = now_ns - self._period_start_ns
        if self.is_opening:
            # Workers with a core each need their samples. One process on all cores is in parallel
            # native code, where every thread waits for the one that was interrupted.
            return max(used_ns, default=0) / elapsed_ns
        return sum(used_ns) / elapsed_ns
