"""The parts of the main thread's wall time."""

from __future__ import annotations

from dataclasses import dataclass

from itttrace.analysis import Analysis
from itttrace.tables.budget import MEANINGS, budget


@dataclass(frozen=True)
class BudgetPart:
    name: str  # as in the table `budget`
    meaning: str
    total_ns: int
    share: float


def wall_time(analysis: Analysis) -> list[BudgetPart]:
    """Without the parts that took no time."""
    if not analysis.trace.labels:
        return []
    rows = budget(analysis).frame[["part", "total_ns", "share"]].itertuples(index=False)
    return [
        BudgetPart(name, MEANINGS[name], total_ns, share)
        for name, total_ns, share in rows
        if share > 0
    ]
