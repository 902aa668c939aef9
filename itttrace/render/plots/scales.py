"""Axes whose ticks carry their unit."""

from __future__ import annotations

import math
from collections.abc import Mapping

from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from itttrace import units

TIME = {" s": 1e9, " ms": 1e6, " µs": 1e3, " ns": 1.0}
BYTES = {f" {prefix}B": scale for prefix, scale in units.PREFIXES.items()}
COUNT = {f" {prefix}".rstrip(): scale for prefix, scale in units.PREFIXES.items()}
PLAIN = {"": 1.0}


def linear(axis: Axis, scales: Mapping[str, float], ticks: int = 8, whole: bool = False) -> None:
    """One unit for the whole axis."""
    axis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10], integer=whole))
    axis.set_major_formatter(FuncFormatter(lambda x, _: _tick(x, max(map(abs, axis.get_view_interval())), scales)))


def logarithmic(axis: Axis, scales: Mapping[str, float]) -> None:
    """For an axis that already has a log scale and its limits."""
    low, high = axis.get_view_interval()
    decades = math.log10(high / low)
    axis.set_major_locator(LogLocator(subs=(1,) if decades > 3 else (1, 2, 5) if decades > 0.8 else range(1, 10)))
    axis.set_major_formatter(FuncFormatter(lambda x, _: _tick(x, x, scales)))
    axis.set_minor_formatter(NullFormatter())


def _tick(value: float, size: float, scales: Mapping[str, float]) -> str:
    unit = next((unit for unit, scale in scales.items() if size >= scale * 0.9995), list(scales)[-1])
    return f"{value / scales[unit]:,.9f}".rstrip("0").removesuffix(".") + unit if value else "0"
