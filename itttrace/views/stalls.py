"""The worst stall, in a line."""

from __future__ import annotations

from itttrace import units
from itttrace.analysis import Analysis


def worst_stall(analysis: Analysis) -> str | None:
    found = analysis.stalls.found
    if not found:
        return None
    worst = found[0]
    rank = "One stall" if len(found) == 1 else f"Worst of {len(found):,} stalls"
    place = "in a call" if worst.kind == "call" else "between calls"
    return (
        f"{rank}: {units.duration(worst.duration_ns)} {place} of {worst.model}, "
        f"at {units.duration(worst.start_ns)}. {worst.verdict.evidence}"
    )
