"""A column of times, however a logger or a spreadsheet spells them."""

from __future__ import annotations

import re
import warnings
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itttrace.errors import Error
from itttrace.sources.power.log import DAY_NS, DAY_SECONDS, SECOND_NS, Epoch, Floats, Times
from itttrace.sources.power.rows import MOST_QUOTED, figures
from itttrace.trace.spans import Mask

Dates = NDArray[np.datetime64]

SECONDS_SUFFIX = re.compile(r"(?<=\d)\s*s$")
DECIMAL_COMMA = re.compile(r"(:\d\d),(\d)")
# pandas reads "05:30" as hours and minutes, and no hour past 23. A stopwatch means otherwise.
CLOCK = re.compile(
    r"(?:(?P<hours>\d{1,4}):)?(?P<minutes>\d\d?):(?P<seconds>\d\d(?:\.\d+)?)\s*(?P<half>[ap]m)?",
    re.IGNORECASE,
)
YEAR_LAST = re.compile(r"(\d\d?)[./-](\d\d?)[./-](\d{4}|\d\d)\b,?")
IMPOSSIBLE_MONTH = re.compile(r"\d{4}-(?:1[3-9]|[2-9]\d)")
ZONED = re.compile(r":\d\d(?:\.\d+)?\s*(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)$", re.IGNORECASE)

# A spreadsheet keeps a date as days since the end of 1899.
SHEET_DAY_OF_1970 = 25_569
SHEET_DAY_OF_2009 = 40_000
SHEET_DAY_OF_2064 = 60_000
SHEET_DAY = re.compile(r"([45]\d{4})(?:[.,]0*)?")
SHEET_TIME = re.compile(r"0|0?[.,]\d+|\d(?:[.,]\d+)?[eE]-\d+")  # the fraction of a day
UNIX_SECONDS_OF_2001 = 1e9
UNIX_SECONDS_OF_2128 = 5e9
UNIX_UNITS = (1, 1e-3, 1e-6, 1e-9)  # in seconds

# What 64 bits of ns can hold.
MAX_NS = 5e18
MIN_YEAR = 1701
MAX_YEAR = 2199


def parse(path: Path, cells: list[str], seconds: float | None = None, decimal: str = ".") -> Times:
    """`seconds` is the unit of plain numbers, where the header gives one."""
    if ":" not in cells[0]:
        return _from_numbers(path, cells, seconds, decimal)
    cells = [DECIMAL_COMMA.sub(r"\1.\2", cell) for cell in cells]
    if CLOCK.fullmatch(cells[0]):
        return _from_clock(path, cells)
    return _from_dates(path, cells)


def parse_apart(path: Path, dates: list[str], times: list[str]) -> Times:
    """From a column of dates and one of times of day. A spreadsheet may save either as numbers."""
    spelled = {date: _spelled_date(date) for date in set(dates)}
    pairs = zip(dates, times, strict=True)
    return parse(path, [f"{spelled[date]} {_spelled_time(time)}" for date, time in pairs])


def _spelled_date(cell: str) -> str:
    day = SHEET_DAY.fullmatch(cell)
    if day is None:
        return cell
    return str(np.datetime64(int(day[1]) - SHEET_DAY_OF_1970, "D"))


def _spelled_time(cell: str) -> str:
    if not SHEET_TIME.fullmatch(cell):
        return cell
    milliseconds = round(float(cell.replace(",", ".")) * DAY_SECONDS * 1000)
    moment = datetime.min + timedelta(milliseconds=milliseconds)
    return moment.time().isoformat("milliseconds")


def _from_numbers(path: Path, cells: list[str], seconds: float | None, decimal: str) -> Times:
    numbers = figures([SECONDS_SUFFIX.sub("", cell) for cell in cells], decimal)
    if seconds is None and _are_sheet_days(numbers):
        time_ns = (numbers - SHEET_DAY_OF_1970) * DAY_NS
        whole_milliseconds = time_ns.round(-6)
        return Times(Epoch.LOCAL, [whole_milliseconds.astype(np.int64)])

    unix_unit = _unix_unit(numbers[0])
    unit = seconds or unix_unit or 1
    time_ns = numbers * unit * SECOND_NS
    _require(path, cells, np.abs(time_ns) < MAX_NS)
    epoch = Epoch.UNIX if unit == unix_unit else Epoch.LOG_START
    return Times(epoch, [time_ns.round().astype(np.int64)])


def _are_sheet_days(numbers: Floats) -> bool:
    return bool(SHEET_DAY_OF_2009 < numbers[0] < SHEET_DAY_OF_2064 and np.ptp(numbers) < 1)


def _unix_unit(count: float) -> float | None:
    """A large count is from 1970, and its size tells its unit."""
    for unit in UNIX_UNITS:
        if UNIX_SECONDS_OF_2001 <= count * unit < UNIX_SECONDS_OF_2128:
            return unit
    return None


def _from_clock(path: Path, cells: list[str]) -> Times:
    seconds = np.array([_seconds_since_midnight(cell) for cell in cells])
    _require(path, cells, ~np.isnan(seconds))
    past_midnight = np.unwrap(seconds, period=DAY_SECONDS)
    time_ns = (past_midnight * SECOND_NS).round().astype(np.int64)
    return Times(Epoch.MIDNIGHT, [time_ns])


def _seconds_since_midnight(cell: str) -> float:
    clock = CLOCK.fullmatch(cell)
    if clock is None:
        return np.nan
    hours = int(clock["hours"] or 0)
    if clock["half"]:
        hours %= 12
        if clock["half"].lower() == "pm":
            hours += 12
    return hours * 3600 + int(clock["minutes"]) * 60 + float(clock["seconds"])


def _from_dates(path: Path, cells: list[str]) -> Times:
    attempts = [_dates(spelling) for spelling in _spellings(cells)]
    valid = [~np.isnat(dates) for dates in attempts]
    _require(path, cells, max(valid, key=np.count_nonzero))
    readings = [dates.astype(np.int64) for dates in attempts if not np.isnat(dates).any()]
    # The wrong order of day and month turns a midnight into a month.
    shortest = min(np.ptp(reading) for reading in readings)
    readings = [reading for reading in readings if np.ptp(reading) == shortest]
    epoch = Epoch.UNIX if ZONED.search(cells[0]) else Epoch.LOCAL
    return Times(epoch, readings)


def _spellings(cells: list[str]) -> list[list[str]]:
    """Each way to read the dates. pandas' `dayfirst` is a hint that it drops row by row."""
    if not YEAR_LAST.match(cells[0]):
        return [cells]
    day_first = [_year_first(cell, day_first=True) for cell in cells]
    month_first = [_year_first(cell, day_first=False) for cell in cells]
    return [day_first, month_first]


def _year_first(cell: str, day_first: bool) -> str:
    date = YEAR_LAST.match(cell)
    if date is None:
        return cell
    first, second, year = date.groups()
    if len(year) == 2:
        year = f"20{year}"
    time = cell[date.end() :]
    if day_first:
        return f"{year}-{second}-{first}{time}"
    return f"{year}-{first}-{second}{time}"


def _dates(cells: list[str]) -> Dates:
    """In UTC where a cell has a zone, and NaT where it is no date."""
    with warnings.catch_warnings():
        # pandas warns of a zone that it does not know, such as "CET". That cell is refused.
        warnings.simplefilter("ignore")
        dates = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
        # The lenient parser would read month 13 as a day.
        if dates.hasnans and not IMPOSSIBLE_MONTH.match(max(cells[0], cells[-1])):
            dates = pd.to_datetime(cells, format="mixed", errors="coerce", utc=True)
    in_range = (dates.year >= MIN_YEAR) & (dates.year <= MAX_YEAR)
    kept = pd.DatetimeIndex(dates.where(in_range))
    return kept.tz_localize(None).as_unit("ns").to_numpy()


def _require(path: Path, cells: list[str], valid: Mask) -> None:
    if valid.all():
        return
    culprit = cells[int(valid.argmin())]
    raise Error(
        f"{path} has the time {culprit[:MOST_QUOTED]!r}, which cannot be read: "
        "write seconds, or dates as in 2025-01-31 14:05:00.250"
    )
