"""What benchmark_app's console and its statistics report spell alike."""

from __future__ import annotations

import re

from itttrace.sources import text

MODEL_KEY = "benchmark_app"
# Among a model's settings.
STREAMS = "NUM_STREAMS"
API = "api"
REQUESTS = "requests"

STEPS_PER_UNIT = 100  # it prints two decimals
LARGEST = 1e12


def decimal(figure: str) -> float | None:
    """benchmark_app groups no digits, so a lone comma is a spreadsheet's decimal mark."""
    mark = text.decimal_mark([figure], "," if "," in figure else ".")
    value = text.number(figure, mark)
    return value if value is not None and 0 <= value < LARGEST else None


def count(figure: str) -> int | None:
    whole = re.fullmatch(r"(\d{1,12}|\d{1,3}(?:\D\d{3}){1,3})(?:[.,]0{1,2})?", figure.strip())
    return int(re.sub(r"\D", "", whole[1])) if whole else None


def time_ns(figure: str, unit: str = "ms") -> int | None:
    value = decimal(figure)
    return None if value is None else round(value * _unit_ns(unit))


def resolution_ns(unit: str = "ms") -> int:
    return _unit_ns(unit) // STEPS_PER_UNIT


def _unit_ns(unit: str) -> int:
    """Recent releases print a latency below a millisecond in microseconds."""
    return 1_000_000 if unit.lower() == "ms" else 1000
