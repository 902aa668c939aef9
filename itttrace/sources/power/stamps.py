"""A column of times, however a logger or a spreadsheet spells them."""

from __future__ import annotations

import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itttrace.errors import Error
from itttrace.sources.power.log import Times, figures
from itttrace.trace.spans import Ints, Mask

DAY_NS = 86_400 * 10**9
SHEET_DAYS = 25_569  # from a spreadsheet's day 0 to 1970
CLOCK = re.compile(r"(?:(\d{1,4}):)?(\d\d?):(\d\d(?:\.\d+)?)\s*([ap]m)?", re.IGNORECASE)
YEAR_LAST = re.compile(r"(\d\d?)[./-](\d\d?)[./-](\d{4}|\d\d)\b,?")
ZONED = re.compile(r":\d\d(?:\.\d+)?\s*(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)$", re.IGNORECASE)
SUFFIX = re.compile(r"(?<=\d)\s*s$")


def parse(path: Path, cells: list[str], seconds: float | None = None, decimal: str = ".") -> Times:
    """`seconds` is the unit of plain numbers, where the header gives one."""
    if ":" not in cells[0]:
        numbers = figures([SUFFIX.sub("", cell) for cell in cells], decimal)
        if seconds is None and 40_000 < numbers[0] < 60_000 and np.ptp(numbers) < 1:  # a spreadsheet's days
            return Times("local", [((numbers - SHEET_DAYS) * DAY_NS).round(-6).astype(np.int64)])
        # A count this large is from 1970, and its size tells its unit.
        since_1970 = next((unit for unit in (1, 1e-3, 1e-6, 1e-9) if 1e9 <= numbers[0] * unit < 5e9), None)
        unix = since_1970 is not None and seconds in (None, since_1970)
        ns = numbers * (seconds or since_1970 or 1) * 1e9
        _require(path, cells, np.abs(ns) < 5e18)
        return Times("unix" if unix else "elapsed", [ns.round().astype(np.int64)])
    cells = [re.sub(r"(:\d\d),(\d)", r"\1.\2", cell) for cell in cells]
    if CLOCK.fullmatch(cells[0]):
        return Times("time of day", [_clock(path, cells)])
    orders = (r"\3-\2-\1", r"\3-\1-\2") if YEAR_LAST.match(cells[0]) else ("",)
    dates = [_dates([_year_first(cell, order) for cell in cells] if order else cells) for order in orders]
    _require(path, cells, max((~np.isnat(reading) for reading in dates), key=np.count_nonzero))
    readings = [reading.astype(np.int64) for reading in dates if not np.isnat(reading).any()]
    # The wrong order of day and month turns a midnight into a month.
    shortest = min(map(np.ptp, readings))
    readings = [reading for reading in readings if np.ptp(reading) == shortest]
    return Times("unix" if ZONED.search(cells[0]) else "local", readings)


def _year_first(cell: str, order: str) -> str:
    found = YEAR_LAST.match(cell)
    return cell if found is None else "20" * (len(found[3]) == 2) + found.expand(order) + cell[found.end() :]


def _dates(cells: list[str]) -> NDArray[np.datetime64]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of a zone such as "CET", which pandas does not know: the cell is refused
        dates = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
        # The lenient parser would read month 13 as a day.
        if dates.hasnans and not re.match(r"\d{4}-(?:1[3-9]|[2-9]\d)", max(cells[0], cells[-1])):
            dates = pd.to_datetime(cells, format="mixed", errors="coerce", utc=True)
    plausible = (dates.year > 1700) & (dates.year < 2200)  # what 64 bits of ns can hold
    return pd.DatetimeIndex(dates.where(plausible)).tz_localize(None).as_unit("ns").to_numpy()


def _clock(path: Path, cells: list[str]) -> Ints:
    found = [CLOCK.fullmatch(cell) for cell in cells]
    _require(path, cells, np.array([bool(clock) for clock in found]))
    seconds = []
    for hours, minutes, rest, half in (clock.groups("") for clock in found if clock):
        hour = int(hours or 0) % 12 + 12 * (half.lower() == "pm") if half else int(hours or 0)
        seconds.append(hour * 3600 + int(minutes) * 60 + float(rest))
    return (np.unwrap(seconds, period=86_400) * 1e9).round().astype(np.int64)  # past midnight


def _require(path: Path, cells: list[str], valid: Mask) -> None:
    if not valid.all():
        raise Error(
            f"{path} has the time {cells[int(valid.argmin())][:60]!r}, which cannot be read: "
            "write seconds, or dates as in 2025-01-31 14:05:00.250"
        )
