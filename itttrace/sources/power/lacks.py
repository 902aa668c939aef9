"""What a table lacks to be a power log."""

from __future__ import annotations

import re
from itertools import islice

from itttrace.sources.power import layout
from itttrace.sources.power.layout import Layout

FIRST_ROWS = 3  # in which a table shows its figures
WATTS_IN_A_ROW = re.compile(r"\d.*[,;\t] *[\d.]+ ?W\b")
NO_HEADINGS = (
    "it has figures of watts, but no headings. Add a first line such as `time,device,watts`, "
    "or run nvidia-smi without `noheader`"
)


def describe(lines: list[str]) -> str | None:
    tables = [table for table in layout.candidates(lines) if _has_rows(table, lines)]
    for table in tables:
        cause = _lack(table)
        if cause:
            return cause
    header = layout.by_header(lines)
    if header and header.delimiter != layout.SPACES and not any(lines[header.first_row :]):
        return "it has headings of time and power, but no rows. Let the logger run for longer"
    if layout.without_header(lines):
        return "it has two columns without headings. If it is a power log, add a line `time,watts`"
    if WATTS_IN_A_ROW.match(lines[0]):
        return NO_HEADINGS
    return None


def _has_rows(table: Layout, lines: list[str]) -> bool:
    """Which tells a header from prose that mentions time or power."""
    for row in islice(table.first_rows(lines), FIRST_ROWS):
        if len(row) < len(table.names):
            continue
        if table.power and table.has_figure(row):
            return True
        if table.time and table.has_time(row):
            return True
    return False


def _lack(table: Layout) -> str | None:
    power = next((heading.name for heading in table.power if heading.is_power), None)
    if power and not table.time:
        return (
            f"it has a column of power, `{power}`, but none of time. "
            "Log the time too, as with nvidia-smi's `--query-gpu=timestamp,index,power.draw` "
            "or `dmon -o DT`"
        )
    if not table.time:
        return None
    if power:
        return f"it has columns of time and power, but no figure of watts under `{power}`"
    lack = f"it has a column of time, `{table.time[0].name}`, but none of power"
    if table.power:
        return f"{lack}. No row gives `{table.power[0].name}` in watts, by its unit or its name"
    for heading in table.headings:
        if heading.mentions_power:
            return f"{lack}. `{heading.name}` is not a draw in watts: log that too"
    return f"{lack}. A power log needs one such as `watts` or `Power (W)`"
