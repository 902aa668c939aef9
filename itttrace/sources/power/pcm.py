"""The CSV of Intel PCM: a row of groups, a row of metrics, and joules for each interval."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path

import numpy as np

from itttrace.errors import Error
from itttrace.sources import text
from itttrace.sources.power import stamps
from itttrace.sources.power.log import Column, Floats, Log, Unit
from itttrace.sources.power.rows import Row, cells, figures, fitting, trimmed

METRICS_ROW = re.compile(r"\W*date\W+time\W", re.IGNORECASE)
TYPICAL_METRICS = re.compile(r"energy\s*\(joules\)|\Wexec\W+ipc\W", re.IGNORECASE)
ENERGY = re.compile(r"(?P<domain>.*energy)\s*\(joules\)", re.IGNORECASE)
SOCKET = re.compile(r"skt\s*\d+", re.IGNORECASE)
TIME_OF_DAY = re.compile(r"\d:\d")


@dataclass
class Domain:
    """The columns of one kind of energy, such as "DRAM Energy"."""

    name: str
    system: int | None = None
    sockets: dict[str, int] = field(default_factory=dict)

    @property
    def last_column(self) -> int:
        return max([self.system or 0, *self.sockets.values()])


def recognises(lines: list[str]) -> bool:
    return _metrics_line(lines) is not None


def parse(path: Path, lines: list[str]) -> Log:
    at = _metrics_line(lines) or 0
    delimiter = text.delimiter(lines[at])
    metrics = text.cells(lines[at], delimiter)
    domains = _domains(_groups(lines[:at], delimiter), metrics)
    if not domains:
        raise Error(
            f"{path} is a PCM log without energy columns: PCM could not read RAPL on that machine"
        )

    date = next(column for column, metric in enumerate(metrics) if metric)
    time = date + 1
    last = max(domain.last_column for domain in domains)
    notices: list[str] = []
    rows = _samples(lines[at + 1 :], delimiter, time, last, len(trimmed(metrics)))
    rows = fitting(path, rows, metrics, notices)
    if not rows:
        raise Error(f"{path} is a PCM log without samples: let PCM run for at least two intervals")

    columns = {}
    for domain in domains:
        columns.update(_joules(domain, rows))
    times = stamps.parse_apart(path, cells(rows, date), cells(rows, time))
    return Log(path, "Intel PCM log", columns, times, rows_are_intervals=True, notices=notices)


def _metrics_line(lines: list[str]) -> int | None:
    for at, line in enumerate(lines):
        if not METRICS_ROW.match(line):
            continue
        with_groups = "".join(lines[max(at - 2, 0) : at + 1])  # a blank line may lie between
        if TYPICAL_METRICS.search(with_groups):
            return at
    return None


def _groups(lines_above: list[str], delimiter: str) -> list[str]:
    """The group of each column. Old releases name a group once, and leave the rest blank."""
    filled = (line for line in reversed(lines_above) if line.strip(f"{delimiter} "))
    groups = []
    group = ""
    for cell in text.cells(next(filled, ""), delimiter):
        group = cell or group
        groups.append(group)
    return groups


def _domains(groups: Row, metrics: Row) -> list[Domain]:
    domains: dict[str, Domain] = {}
    for column, (group, metric) in enumerate(zip_longest(groups, metrics, fillvalue="")):
        is_socket = SOCKET.fullmatch(metric)
        energy = ENERGY.fullmatch(group if is_socket else metric)  # a socket's rows swap roles
        if energy is None:
            continue
        name = energy["domain"]
        domain = domains.setdefault(name.lower(), Domain(name))
        if is_socket:
            domain.sockets[metric] = column
        else:
            domain.system = column
    return list(domains.values())


def _samples(lines: list[str], delimiter: str, time: int, last: int, width: int) -> list[Row]:
    """Neither a line that was cut off, nor the header that PCM repeats when it appends."""
    rows: list[Row] = []
    for line in lines:
        row = text.cells(line, delimiter)
        if len(row) <= last or not _is_time_of_day(row[time]):
            continue
        is_too_long = any(row[width:])  # kept whole, for `fitting` to judge
        rows.append(row if is_too_long else row[: last + 1])  # the cores have thousands of columns
    return rows


def _is_time_of_day(cell: str) -> bool:
    return bool(TIME_OF_DAY.search(cell) or stamps.SHEET_TIME.fullmatch(cell))


def _joules(domain: Domain, rows: list[Row]) -> dict[str, Column]:
    """The system's figure, and each socket's where there are several."""
    sockets = {name: figures(cells(rows, column)) for name, column in domain.sockets.items()}
    system: Floats = np.zeros(len(rows))
    if domain.system is not None:
        system = figures(cells(rows, domain.system))
    if sockets and not (system > 0).any():  # PCM writes 0 for the system's power planes
        system = np.sum(list(sockets.values()), axis=0)

    columns = {domain.name: Column(Unit.JOULES, system)}
    if len(sockets) > 1:
        for socket, joules in sockets.items():
            columns[f"{socket}/{domain.name}"] = Column(Unit.JOULES, joules)
    return columns
