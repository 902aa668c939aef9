"""A plain table of time and watts, as an external meter writes it."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from itttrace import units
from itttrace.errors import Error
from itttrace.sources import text
from itttrace.sources.power import stamps
from itttrace.sources.power.log import Column, Log, Row, cells, figures

HEADER_LINES = 200  # a title and the meter's settings may come first
MAX_COLUMNS = 500
WATTS = {"w": 1, "watt": 1, "watts": 1, "wattage": 1, "mw": 1e-3, "milliwatts": 1e-3, "uw": 1e-6, "kw": 1e3}
SECONDS = {"s": 1, "sec": 1, "secs": 1, "seconds": 1, "ms": 1e-3, "millis": 1e-3, "milliseconds": 1e-3}
SECONDS |= {"us": 1e-6, "microseconds": 1e-6, "ns": 1e-9, "min": 60, "minutes": 60, "h": 3600, "hours": 3600}
TIME = {"time", "timestamp", "datetime", "date", "elapsed", "epoch", "unix", "t", "ts", "seconds", "sec", "secs", "ms"}
NOT_POWER = {"factor", "apparent", "reactive", "va", "var", "limit", "state", "hour", "hours", "wh", "kwh"}
NOT_POWER |= {"energy", "joules"}
FIGURE = re.compile(r"([-+]?[\d.,' ]*\d(?:[eE][-+]?\d+)?)\s*([a-zA-Zμ]*)")


class Layout(NamedTuple):
    first_row: int
    mark: str
    time: list[int]  # one column, or a date and a time
    seconds: float | None  # in one unit of time, where the header says
    power: dict[int, tuple[str, float]]  # column: its name, and the watts in one unit


def recognises(lines: list[str]) -> bool:
    """Words alone prove little, so a sample must follow the header."""
    layout = _headed(lines)
    below = lines[layout.first_row :][:HEADER_LINES] if layout else []
    return any(layout and _is_sample(_cells(line, layout.mark), layout) for line in below)


def parse(path: Path, lines: list[str]) -> Log:
    layout = _headed(lines) or _bare(lines)
    if layout is None:
        raise Error(
            f"{path} is not a power log: give the CSV of Intel PCM, the output of turbostat, "
            "or a CSV with the columns `time` and `watts`"
        )
    table = [_cells(line, layout.mark) for line in lines[layout.first_row :] if not line.startswith("#")]
    table = [row for row in table if any(row)]
    rows = [row for row in table if _is_sample(row, layout)]
    if not rows:
        raise Error(f"{path} has no row with a time and a figure of watts")
    decimal = "," if layout.mark == ";" else "."
    decimal = text.decimal_mark((cell for row in rows[:HEADER_LINES] for cell in row), decimal)
    columns = {}
    for column, (name, scale) in layout.power.items():
        found = [FIGURE.fullmatch(cell) for cell in cells(rows, column)]
        scales = [WATTS.get(_plain(cell[2]), scale) if cell else scale for cell in found]  # "12.5 W"
        watts = figures([cell[1] if cell else "" for cell in found], decimal) * scales
        columns[name if len(layout.power) > 1 else "meter"] = Column("watts", watts)
    when = [" ".join(row[column] for column in layout.time) for row in rows]
    log = Log(path, "power meter log", columns, stamps.parse(path, when, layout.seconds, decimal), False)
    if skipped := len(table) - len(rows):
        log.notices.append(f"Skipped {units.plural(skipped, 'row')} of {path.name} without a time and watts.")
    return log


def _headed(lines: list[str]) -> Layout | None:
    """By the last line that names a column of power: a title may mention power too."""
    best = None
    for at, line in enumerate(lines[:HEADER_LINES]):
        mark = text.delimiter(line) if re.search(f"[{text.DELIMITERS}]", line) else " "
        names = _cells(line.removeprefix("#"), mark)
        if len(names) > MAX_COLUMNS or any(map(FIGURE.fullmatch, names)) or (mark == " " and len(names) > 3):
            continue
        words = [_words(name) for name in names]
        below = _cells(lines[at + 1], mark) if at + 1 < len(lines) else []
        if unit_row := len(below) == len(names) and not re.search(r"\d", lines[at + 1]):
            words = [name | (_words(unit) & {*WATTS, *SECONDS}) for name, unit in zip(words, below, strict=True)]
        power = {
            column: (names[column], next((WATTS[word] for word in name if word in WATTS), 1))
            for column, name in enumerate(words)
            if name & {"power", *WATTS} and not name & NOT_POWER
        }
        time = [column for column, name in enumerate(words) if name & TIME and column not in power]
        if power and time:
            dates = [column for column in time if words[column] & TIME == {"date"}]
            others = [column for column in time if column not in dates and (not dates or "time" in words[column])]
            time = dates[:1] + others[:1]
            seconds = next((SECONDS[word] for word in words[time[-1]] if word in SECONDS), None)
            best = Layout(at + 1 + unit_row, mark, time, seconds, power)
    return best


def _bare(lines: list[str]) -> Layout | None:
    """Two columns without a header."""
    for at, line in enumerate(lines[:HEADER_LINES]):
        if line.strip() and not line.startswith("#"):
            mark = next((mark for mark in text.DELIMITERS if mark in line), " ")
            row = _cells(line, mark)
            layout = Layout(at, mark, [0], None, {1: ("meter", 1)})
            return layout if len(row) == 2 and _is_sample(row, layout) else None
    return None


def _cells(line: str, mark: str) -> list[str]:
    return re.split(r"\s+(?![\s(\[])", line.strip()) if mark == " " else text.cells(line, mark)


def _is_sample(row: Row, layout: Layout) -> bool:
    timed = all(column < len(row) and re.match(r"[-+.]?\d|\w+\.? \d", row[column]) for column in layout.time)
    return timed and any(column < len(row) and FIGURE.fullmatch(row[column]) for column in layout.power)


def _words(name: str) -> set[str]:
    """{"active", "power", "mw"} for "ActivePower (mW)"."""
    return set(re.findall("[a-z]+", _plain(re.sub("(?<=[a-z]{2})(?=[A-Z])", " ", name))))


def _plain(unit: str) -> str:
    return unit.lower().replace("μ", "u")
