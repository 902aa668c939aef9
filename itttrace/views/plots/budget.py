"""Where the main thread's wall time went."""

from __future__ import annotations

from dataclasses import dataclass

from itttrace.analysis import Analysis
from itttrace.errors import Unavailable
from itttrace.tables.budget import budget as budget_table
from itttrace.views.budget import Item, wall_time
from itttrace.views.plots import parts

MOST_IMPORTS = 5


@dataclass(frozen=True)
class BudgetPlot:
    caption: parts.Caption
    items: list[Item]


def budget(analysis: Analysis, top: int = 8) -> BudgetPlot:
    items = wall_time(analysis, MOST_IMPORTS, parts.row_count(top)).items
    if not items:
        raise Unavailable(f"no budget to draw: this {analysis.trace.run.source} took no time")
    return BudgetPlot(parts.caption(analysis, budget_table(analysis).notes), items)
