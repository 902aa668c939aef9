"""The output of turbostat: for each interval a header, a summary row, and rows for each CPU."""

from __future__ import annotations

import re
from itertools import chain, compress
from pathlib import Path

import numpy as np

from itttrace.errors import Error
from itttrace.sources import text
from itttrace.sources.power import stamps
from itttrace.sources.power.log import SECOND_NS, Column, Epoch, Log, Times, Unit, Untimed
from itttrace.sources.power.rows import Row, cells, figures, fitting

POWER = re.compile(r"\b(?:pkg|cor|gfx|ram|sys)(?P<unit>watt|_j)\b", re.IGNORECASE)
UNITS = {"watt": Unit.WATTS, "_j": Unit.JOULES}
FREQUENCY = re.compile(r"\bbzy_mhz\b", re.IGNORECASE)
COMMAND_OR_SETTING = re.compile("[:=]|--")
TIME = "time_of_day_seconds"
TOPOLOGY = {"package", "die", "node", "core", "cpu"}
WHOLE_MACHINE = "-"  # in a column of the topology
FIGURE = re.compile(r"[\d*]")  # "**" is one out of range
ELAPSED = re.compile(r"\s*(?P<seconds>\d+\.\d+) sec\s*")


def recognises(lines: list[str]) -> bool:
    return any(_is_header(line) for line in lines)


def parse(path: Path, lines: list[str]) -> Log:
    at = next(at for at, line in enumerate(lines) if _is_header(line))
    header, *body = _table(lines[at:])
    names = [name.lower() for name in header]
    unit_of = _power_columns(names)
    if not unit_of:
        raise Error(
            f"{path} is a turbostat log without PkgWatt: "
            "run turbostat as root, on a machine with RAPL"
        )
    last = max(unit_of)
    rows = _summaries(_blocks(header, body, last), names, last)
    notices: list[str] = []
    rows = fitting(path, rows, header, notices)
    if not rows:
        raise Error(
            f"{path} is a turbostat log without samples: "
            "let turbostat run for at least two intervals"
        )

    elapsed_ns = _elapsed_ns(lines[:at])
    if elapsed_ns:
        rows = rows[:1]
    times = _times(path, rows, names, elapsed_ns)
    columns = {}
    for column, unit in unit_of.items():
        columns[header[column]] = Column(unit, figures(cells(rows, column)))
    return Log(
        path,
        "turbostat log",
        columns,
        times,
        rows_are_intervals=True,
        first_interval_ns=elapsed_ns,
        notices=notices,
    )


def _is_header(line: str) -> bool:
    if not POWER.search(line) and not FREQUENCY.search(line):
        return False
    return not COMMAND_OR_SETTING.search(line)


def _table(lines: list[str]) -> list[Row]:
    header = lines[0]
    delimiter = text.delimiter(header)
    if delimiter not in header:  # tabs become spaces when a terminal's text is copied
        return [line.split() for line in lines]
    return [text.cells(line, delimiter) for line in lines]


def _power_columns(names: Row) -> dict[int, Unit]:
    unit_of = {}
    for column, name in enumerate(names):
        power = POWER.fullmatch(name)
        if power:
            unit_of[column] = UNITS[power["unit"]]
    return unit_of


def _blocks(header: Row, body: list[Row], last: int) -> list[list[Row]]:
    """Under each repeat of the header, the rows that reach the last column of power."""
    blocks: list[list[Row]] = [[]]
    for row in body:
        if row == header:
            blocks.append([])
        elif len(row) > last and FIGURE.match(row[last]):
            blocks[-1].append(row)
    return blocks


def _summaries(blocks: list[list[Row]], names: Row, last: int) -> list[Row]:
    """Each interval's row for the whole machine. A CPU's row repeats its package's figures."""
    rows = list(chain.from_iterable(blocks))
    for column, name in enumerate(names[:last]):
        if name in TOPOLOGY:
            return [row for row in rows if row[column] == WHOLE_MACHINE] or rows
    if TIME in names:
        return _later_than_all_before(rows, names.index(TIME))
    if len(blocks) == 1:  # --Summary prints one header
        return rows
    return [block[0] for block in blocks if block]


def _later_than_all_before(rows: list[Row], time: int) -> list[Row]:
    """A summary is stamped last, and printed first."""
    seconds = np.nan_to_num(figures(cells(rows, time)))
    latest = np.maximum.accumulate(seconds)
    is_later = np.diff(latest, prepend=0) > 0
    return list(compress(rows, is_later))


def _elapsed_ns(lines_above: list[str]) -> int | None:
    """`turbostat COMMAND` prints how long the command took, and one table."""
    for line in lines_above:
        elapsed = ELAPSED.fullmatch(line)
        if elapsed:
            return int(float(elapsed["seconds"]) * SECOND_NS) or None
    return None


def _times(path: Path, rows: list[Row], names: Row, elapsed_ns: int | None) -> Times | Untimed:
    if TIME in names:
        return stamps.parse(path, cells(rows, names.index(TIME)))
    if elapsed_ns:
        return Times(Epoch.LOG_START, [np.array([elapsed_ns])])
    return Untimed("has no timestamps: run turbostat with `--enable Time_Of_Day_Seconds`")
