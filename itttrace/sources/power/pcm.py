"""The CSV of Intel PCM: a row of groups, a row of metrics, and joules for each interval."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate, zip_longest
from pathlib import Path

import numpy as np

from itttrace.errors import Error
from itttrace.sources import text
from itttrace.sources.power import stamps
from itttrace.sources.power.log import Column, Floats, Log, cells, figures

ENERGY = re.compile(r"(.*energy)\s*\(joules\)", re.IGNORECASE)
SOCKET = re.compile(r"skt\s*(\d+)", re.IGNORECASE)
HEADER = re.compile(r"\W*date\W+time\W", re.IGNORECASE)
MARKS = re.compile(r"energy\s*\(joules\)|\Wexec\W+ipc\W", re.IGNORECASE)


def recognises(lines: list[str]) -> bool:
    return _header(lines) is not None


def parse(path: Path, lines: list[str]) -> Log:
    at = _header(lines) or 0
    mark = text.delimiter(lines[at])
    above = next((line for line in reversed(lines[:at]) if line.strip(f"{mark} ")), "")
    # Old releases name a group once, and leave its other columns blank.
    groups: Iterator[str] = accumulate(text.cells(above, mark), lambda before, group: group or before)
    metrics = text.cells(lines[at], mark)
    found: dict[str, dict[str, int]] = defaultdict(dict)  # domain: socket, or "" for the system: column
    for column, (group, metric) in enumerate(zip_longest(groups, metrics, fillvalue="")):
        socket = metric if SOCKET.fullmatch(metric) else ""  # for a socket, the two rows swap roles
        if energy := ENERGY.fullmatch(group if socket else metric):
            domain = next((known for known in found if known.lower() == energy[1].lower()), energy[1])
            found[domain][socket] = column
    if not found:
        raise Error(f"{path} is a PCM log without energy columns: PCM could not read RAPL on that machine")

    first = next(column for column, metric in enumerate(metrics) if metric)
    last = max(column for places in found.values() for column in places.values())
    rows = [row[first : last + 1] for line in lines[at + 1 :] if len(row := text.cells(line, mark)) > last]
    rows = [row for row in rows if re.search(r"\d:\d", row[1])]  # not a header, repeated when PCM appends
    if not rows:
        raise Error(f"{path} is a PCM log without samples: let PCM run for at least two intervals")
    columns = {}
    for domain, places in found.items():
        joules = {place: figures(cells(rows, column - first)) for place, column in places.items()}
        columns.update({name: Column("joules", values) for name, values in _domains(domain, joules).items()})
    return Log(path, "Intel PCM log", columns, stamps.parse(path, [f"{row[0]} {row[1]}" for row in rows]), True)


def _header(lines: list[str]) -> int | None:
    for at, line in enumerate(lines):
        if HEADER.match(line) and MARKS.search("".join(lines[max(at - 2, 0) : at + 1])):
            return at
    return None


def _domains(domain: str, joules: dict[str, Floats]) -> dict[str, Floats]:
    """The system's figure, and each socket's where there are several."""
    system = joules.pop("", None)
    if system is None or (joules and not (system > 0).any()):  # PCM writes 0 for the system's power planes
        system = np.sum(list(joules.values()), axis=0)
    return {domain: system} | {f"{socket}/{domain}": values for socket, values in joules.items() if len(joules) > 1}
