"""The CSV of Intel Power Gadget: running totals of energy for each interval, and a footer."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from itttrace import units
from itttrace.errors import Error
from itttrace.sources import text
from itttrace.sources.power import stamps
from itttrace.sources.power.log import SECOND_NS, Column, Epoch, Floats, Log, Times, Unit
from itttrace.sources.power.rows import Row, cell, cells, figures, fitting

ELAPSED = re.compile(r"elapsed[ _]time[ _]*\(sec\)", re.IGNORECASE)
SYSTEM_TIME = re.compile(r"system[ _]time", re.IGNORECASE)
ENERGY = re.compile(
    r"cumulative[ _](?P<part>[a-z]+)[ _]energy[ _](?P<socket>\d+)[ _]*\(joules\)", re.IGNORECASE
)
POWER = re.compile(r"(?P<part>[a-z]+)[ _]power[ _](?P<socket>\d+)[ _]*\(watt\)", re.IGNORECASE)
FOOTER_LINE = re.compile(r"(?P<name>[^=]+)=\s*(?P<figure>\d+(?:[.,]\d+)?)")
MILLISECONDS = re.compile(r"(?<=:\d\d:\d\d):(\d{1,3})$")  # not padded in the Linux version

# On macOS the footer says "Package". GT is RAPL's uncore, and like it may draw nothing for long.
DOMAIN_OF_PART = {"package": "Processor", "gt": "GT (uncore)"}
ROUNDING_SECONDS = 0.001  # of a row; the footer has more digits
MAX_SECONDS = 1e9


@dataclass(frozen=True)
class Footer:
    seconds: float
    joules: dict[str, float]  # by domain


def recognises(lines: list[str]) -> bool:
    return _header_line(lines) is not None


def parse(path: Path, lines: list[str]) -> Log:
    at = _header_line(lines) or 0
    delimiter = text.delimiter(lines[at])
    header, *body = [text.cells(line, delimiter) for line in lines[at:]]
    notices: list[str] = []
    rows, seconds = _samples(path, header, body, notices)

    totals = {name: figures(cells(rows, column)) for name, column in _found(ENERGY, header).items()}
    footer = _footer(lines[at + 1 :])
    if totals and footer.seconds > seconds[-1] + ROUNDING_SECONDS:  # it goes on past the last row
        seconds = np.append(seconds, footer.seconds)
        for name, so_far in totals.items():
            totals[name] = np.append(so_far, footer.joules.get(name, np.nan))

    columns = {name: _joules(path, seconds, so_far) for name, so_far in totals.items()}
    if not columns:
        for name, column in _found(POWER, header).items():
            columns[name] = Column(Unit.WATTS, figures(cells(rows, column)))
    elapsed_ns = (seconds * SECOND_NS).round().astype(np.int64)
    return Log(
        path,
        "Intel Power Gadget log",
        columns,
        _times(path, header, rows[0], Times(Epoch.LOG_START, [elapsed_ns])),
        rows_are_intervals=True,
        first_interval_ns=int(elapsed_ns[0]),
        notices=notices,
    )


def _header_line(lines: list[str]) -> int | None:
    for at, line in enumerate(lines):
        if not ELAPSED.search(line):
            continue
        names = text.cells(line, text.delimiter(line))
        has_domain = _found(ENERGY, names) or _found(POWER, names)
        if has_domain and _column(ELAPSED, names) is not None:
            return at
    return None


def _column(pattern: re.Pattern[str], header: Row) -> int | None:
    return next((at for at, name in enumerate(header) if pattern.fullmatch(name)), None)


def _found(pattern: re.Pattern[str], header: Row) -> dict[str, int]:
    """The column of each domain."""
    matches = [pattern.fullmatch(name) for name in header]
    return {_domain(match): column for column, match in enumerate(matches) if match}


def _domain(heading: re.Match[str]) -> str:
    name = DOMAIN_OF_PART.get(heading["part"].lower(), heading["part"])
    if heading["socket"] == "0":
        return name
    return f"{name}_{heading['socket']}"


def _samples(
    path: Path, header: Row, body: Sequence[Row], notices: list[str]
) -> tuple[list[Row], Floats]:
    """The rows in time order, and the seconds from the log's start to the end of each."""
    elapsed = _column(ELAPSED, header) or 0
    last = max([*_found(ENERGY, header).values(), *_found(POWER, header).values()])
    rows = [row for row in body if cell(row, elapsed)[:1].isdigit()]
    rows = fitting(path, rows, header, notices)
    widest = max(map(len, rows), default=0)
    whole = [row for row in rows if len(row) == widest or len(row) > last + 1]

    seconds = figures(cells(whole, elapsed))
    usable = np.flatnonzero((seconds >= ROUNDING_SECONDS) & (seconds < MAX_SECONDS))
    if not len(usable):
        raise Error(f"{path} is a Power Gadget log without samples: log for at least one interval")
    if len(whole) < len(rows):
        notices.append(f"Skipped {units.plural(len(rows) - len(whole), 'cut row')} of {path.name}.")
    order = usable[np.argsort(seconds[usable], kind="stable")]
    return [whole[at] for at in order], seconds[order]


def _footer(lines: list[str]) -> Footer:
    """Empty if the logger was killed."""
    seconds = 0.0
    joules = {}
    for line in lines:
        entry = FOOTER_LINE.match(line)
        if entry is None:
            continue
        figure = float(entry["figure"].replace(",", "."))
        energy = ENERGY.search(entry["name"])
        if energy:
            joules[_domain(energy)] = figure
        elif ELAPSED.search(entry["name"]) and figure < MAX_SECONDS:
            seconds = figure
    return Footer(seconds, joules)


def _joules(path: Path, seconds: Floats, so_far: Floats) -> Column:
    """For each interval. A total that is missing loses nothing: the next one includes it."""
    known = ~np.isnan(so_far)
    known_seconds = np.insert(seconds[known], 0, 0)
    known_joules = np.insert(so_far[known], 0, 0)
    if (np.diff(known_joules) < 0).any():
        raise Error(
            f"{path} has a cumulative energy that falls, as when Power Gadget logs are joined: "
            "save each as a file of its own"
        )
    filled = np.interp(seconds, known_seconds, known_joules, right=np.nan)
    return Column(Unit.JOULES, np.diff(filled, prepend=0))


def _times(path: Path, header: Row, first_row: Row, elapsed: Times) -> Times:
    """The time of day places the log. Its pace is the elapsed time, which is never reset."""
    column = _column(SYSTEM_TIME, header)
    if column is None or ":" not in cell(first_row, column):
        return elapsed
    stamp = MILLISECONDS.sub(lambda found: f".{found[1]:0>3}", first_row[column])
    first = stamps.parse(path, [stamp])
    since_first = elapsed.preferred - elapsed.preferred[0]
    return Times(first.epoch, [reading[0] + since_first for reading in first.readings])
