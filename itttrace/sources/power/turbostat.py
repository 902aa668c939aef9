"""The output of turbostat: for each interval a header, a summary row, and rows for each CPU."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from itttrace.errors import Error
from itttrace.sources import text
from itttrace.sources.power import stamps
from itttrace.sources.power.log import Column, Log, Row, Times, cells, figures

POWER = re.compile(r"\b(?:pkg|cor|gfx|ram|sys)(watt|_j)\b", re.IGNORECASE)
FREQUENCY = re.compile(r"\bbzy_mhz\b", re.IGNORECASE)
TIME = "time_of_day_seconds"
TOPOLOGY = {"package", "die", "node", "core", "cpu"}
ELAPSED = re.compile(r"\s*(\d+\.\d+) sec\s*")  # above the one table of `turbostat COMMAND`


def recognises(lines: list[str]) -> bool:
    return any(map(_is_header, lines))


def parse(path: Path, lines: list[str]) -> Log:
    at = next(at for at, line in enumerate(lines) if _is_header(line))
    mark = text.delimiter(lines[at])
    spaced = mark not in lines[at]  # tabs become spaces when a terminal's text is copied
    table = [line.split() if spaced else text.cells(line, mark) for line in lines[at:]]
    header = [name.lower() for name in table[0]]
    found = {column: kind[1] for column, name in enumerate(header) if (kind := POWER.fullmatch(name))}
    if not found:
        raise Error(f"{path} is a turbostat log without PkgWatt: run turbostat as root, on a machine with RAPL")
    rows = _summaries(table, header, max(found))
    elapsed = next((int(float(took[1]) * 1e9) for line in lines[:at] if (took := ELAPSED.fullmatch(line))), None)
    if not rows:
        raise Error(f"{path} is a turbostat log without samples: let turbostat run for at least two intervals")

    times = None
    if elapsed:
        rows, times = rows[:1], Times("elapsed", [np.array([elapsed])])
    if TIME in header:
        times = stamps.parse(path, cells(rows, header.index(TIME)))
    columns = {
        table[0][column]: Column("watts" if kind == "watt" else "joules", figures(cells(rows, column)))
        for column, kind in found.items()
    }
    lacks = "has no timestamps: run turbostat with `--enable Time_Of_Day_Seconds`"
    return Log(path, "turbostat log", columns, times, True, lacks, elapsed or None)


def _is_header(line: str) -> bool:
    return bool(POWER.search(line) or FREQUENCY.search(line)) and not re.search("[:=]|--", line)  # not the command


def _summaries(table: list[list[str]], header: list[str], last: int) -> list[Row]:
    """The row of each interval that covers the whole machine. Those for each CPU repeat their package's figures."""
    blocks: list[list[Row]] = []
    for row in table:
        if row == table[0]:
            blocks.append([])
        elif len(row) > last and re.match(r"[\d*]", row[last]):  # "**" is a figure out of range
            blocks[-1].append(row)
    rows = [row for block in blocks for row in block]
    if topology := [column for column, name in enumerate(header[:last]) if name in TOPOLOGY]:
        return [row for row in rows if row[topology[0]] == "-"] or rows
    if TIME in header:  # a summary is stamped last, and printed first
        seconds = np.nan_to_num(figures(cells(rows, header.index(TIME))))
        latest = np.maximum.accumulate(seconds)
        return [row for row, new in zip(rows, np.diff(latest, prepend=0) > 0, strict=True) if new]
    return rows if len(blocks) == 1 else [block[0] for block in blocks if block]  # --Summary prints one header
