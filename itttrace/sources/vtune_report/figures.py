"""Times and counts as VTune's command line, its GUI and spreadsheets write them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from itttrace.sources import text

FIGURE = re.compile(
    r"(?P<number>[-+]?[\d.,][\d.,' \xa0\u202f]*(?:[eE][-+]?\d+)?) ?"
    r"(?P<unit>s|ms|[uµ]s(?:ec)?|ns(?:ec)?|%)?"
)
GROUPED = re.compile(r"\d{1,3}(\D\d{3})+")
NANOSECONDS = {"s": 1e9, "ms": 1e6, "us": 1e3, "µs": 1e3, "ns": 1.0}
SIZE = re.compile(r"(?P<number>\d[\d.,' ]*?(?:[eE]\+?\d+)?) ?(?:(?P<prefix>[KMGTP]?)B)?")
BYTES = {"K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15}  # VTune calls 65,536 bytes 65.5 KB
LARGEST = 2**62


def is_figure(cell: str) -> bool:
    return FIGURE.fullmatch(cell) is not None


def is_size(cell: str) -> bool:
    return SIZE.fullmatch(cell) is not None


def sizes(cells: Sequence[str]) -> list[int | None]:
    """In bytes, as a bare number is."""
    return [_size(SIZE.fullmatch(cell.strip())) for cell in cells]


def times(cells: Sequence[str]) -> list[int | None]:
    """In nanoseconds. None for an empty cell or a percentage. A bare number is in seconds."""
    figures = [FIGURE.fullmatch(cell.strip()) for cell in cells]
    mark = _decimal_mark([figure["number"] for figure in figures if figure])
    return [_time(figure, mark) for figure in figures]


def counts(cells: Sequence[str]) -> list[int | None]:
    """None for a cell that is empty or has a unit."""
    return [_count(FIGURE.fullmatch(cell.strip())) for cell in cells]


def _decimal_mark(times: list[str]) -> str:
    # VTune writes a time with decimals unless it is 0, so a lone comma in one is not grouping.
    default = "," if any("," in time for time in times) else "."
    return text.decimal_mark(times, default)


def _time(figure: re.Match[str] | None, mark: str) -> int | None:
    if not figure or figure["unit"] == "%":
        return None
    value = text.number(figure["number"], mark)
    if value is None:
        return None
    unit = (figure["unit"] or "s").removesuffix("ec")
    return _in_range(value * NANOSECONDS[unit])


def _size(figure: re.Match[str] | None) -> int | None:
    if not figure:
        return None
    if not figure["prefix"]:
        return _count(FIGURE.fullmatch(figure["number"]))
    value = text.number(figure["number"], _decimal_mark([figure["number"]]))
    return None if value is None else _in_range(value * BYTES[figure["prefix"]])


def _count(figure: re.Match[str] | None) -> int | None:
    if not figure or figure["unit"]:
        return None
    number = figure["number"]
    if GROUPED.fullmatch(number):
        number = re.sub(r"\D", "", number)
    value = text.number(number, text.decimal_mark([number]))
    return None if value is None else _in_range(value)


def _in_range(value: float) -> int | None:
    return round(value) if 0 <= value < LARGEST else None
