"""The parts of the main thread's wall time."""

from __future__ import annotations

from itttrace.analysis import Analysis
from itttrace.views import budget

MOST_IMPORTS = 2
MOST_FUNCTIONS = 6


def wall_time(analysis: Analysis) -> list[budget.Item]:
    if not analysis.trace.labels:
        return []
    return budget.wall_time(analysis, MOST_IMPORTS, MOST_FUNCTIONS).items
