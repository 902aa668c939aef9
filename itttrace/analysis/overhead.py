"""How much the tracing itself weighs."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from itttrace import units, vocabulary
from itttrace.analysis.calls.attribution import Attribution
from itttrace.trace import Trace


@dataclass(frozen=True)
class Overhead:
    """An estimate, from the cost of one span as measured on that machine right after the run."""

    spans: int
    span_cost_ns: float
    own_work_ns: int
    run_ns: int
    sampler_cpu_ns: int | None  # of Python's stacks: measured, and spent beside the program
    counting_devices: list[str]  # that ran with their performance counters on

    def sentence(self) -> str:
        parts = []
        if self.spans:
            recording_ns = self.spans * self.span_cost_ns
            parts += [
                f"{units.duration(recording_ns)} for {units.plural(self.spans, 'span')} "
                f"at {self.span_cost_ns:.0f} ns each "
                f"({units.percent(recording_ns / self.run_ns)} of the run)",
                f"{units.duration(self.own_work_ns)} of own work between stages",
            ]
        if self.sampler_cpu_ns:
            parts.append(
                f"{units.duration(self.sampler_cpu_ns)} of CPU time for Python's stacks "
                f"({units.percent(self.sampler_cpu_ns / self.run_ns)} of a core)"
            )
        if len(parts) > 1:
            parts[-1] = f"and {parts[-1]}"
        estimate = f"Estimated overhead: {', '.join(parts)}."
        if not self.counting_devices:
            return estimate
        return (
            f"{estimate} That leaves out what timing the layers costs on "
            f"{', '.join(self.counting_devices)}, which can be far more: "
            "take latency from a run without the counters."
        )


def overhead(trace: Trace, attribution: Attribution, layers: pd.DataFrame) -> Overhead | None:
    """A device that has `layers` had its counters on: nothing else times them."""
    run = trace.run
    spans = run.span_count if run.span_cost_ns else 0
    sampler_cpu_ns = trace.python_stacks.sampler_cpu_ns
    if not run.duration_ns or not (spans or sampler_cpu_ns):
        return None
    own = attribution.activities[attribution.activities["action"] == vocabulary.OWN]
    own_work_ns = int((own["end_ns"] - own["start_ns"]).sum())
    return Overhead(
        spans=spans,
        span_cost_ns=run.span_cost_ns or 0,
        own_work_ns=own_work_ns,
        run_ns=run.duration_ns,
        sampler_cpu_ns=sampler_cpu_ns,
        counting_devices=vocabulary.distinct_devices(layers["device"].unique()),
    )
