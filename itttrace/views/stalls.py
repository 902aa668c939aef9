"""The worst stall, in a line."""

from __future__ import annotations

from itttrace import units
from itttrace.tables.table import Table
from itttrace.views.document import Section


def stalls_section(stalls: Table) -> Section | None:
    if not stalls:
        return None
    worst = stalls.frame.iloc[0]
    rank = "One stall" if len(stalls) == 1 else f"Worst of {len(stalls):,} stalls"
    place = "in a call" if worst["kind"] == "call" else "between calls"
    line = (
        f"{rank}: {units.duration(worst['duration_ns'])} {place} of {worst['model']}, "
        f"{units.duration(worst['start_ns'])} into the run. {worst['evidence']}"
    )
    return Section("Stalls", lines=[line])
