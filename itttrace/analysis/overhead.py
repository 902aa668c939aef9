"""How much the tracing itself weighs."""

from __future__ import annotations

from dataclasses import dataclass

from itttrace import units, vocabulary
from itttrace.analysis.calls.attribution import Attribution
from itttrace.trace import Run


@dataclass(frozen=True)
class Overhead:
    """An estimate, from the cost of one span as measured on that machine right after the run."""

    spans: int
    span_cost_ns: float
    own_work_ns: int
    run_ns: int

    def sentence(self) -> str:
        recording_ns = self.spans * self.span_cost_ns
        return (
            f"Estimated overhead: {units.duration(recording_ns)} "
            f"for {units.plural(self.spans, 'span')} at {self.span_cost_ns:.0f} ns each "
            f"({units.percent(recording_ns / self.run_ns)} of the run), "
            f"and {units.duration(self.own_work_ns)} of own work between stages."
        )


def overhead(run: Run, attribution: Attribution) -> Overhead | None:
    if not run.span_cost_ns or not run.duration_ns or not run.span_count:
        return None
    own = attribution.activities[attribution.activities["action"] == vocabulary.OWN]
    own_work_ns = int((own["end_ns"] - own["start_ns"]).sum())
    return Overhead(run.span_count, run.span_cost_ns, own_work_ns, run.duration_ns)
