"""The lines of -pc and -pcsort, whose fields have changed their order and units over the releases.

2021, and C++ until 2022.2   realTime: 2500             in microseconds; execType comes last
Python 2022.1 and 2022.2     realTime: 0:00:00.002500   too wide, so that fields run together
since                        realTime (ms): 2.500
"""

from __future__ import annotations

import re
from typing import NamedTuple

from itttrace.sources.benchmark_app import figures

MARK = "layerType:"
START = re.compile(
    r"(?P<name>.*?) *(?P<status>(?:Status\.)?(?:EXECUTED|NOT_RUN|OPTIMIZED_OUT))\s*(?=layerType:)"
)
LABEL = re.compile(r"(layerType|execType|realTime \(ms\)|realTime|cpuTime \(ms\)|cpu|proportion):")
TIMEDELTA = re.compile(r"(\d+):(\d\d):(\d\d(?:[.,]\d+)?)")
# What a logger or a CI job puts before each line.
PREFIX = re.compile(r"^\s*(?:\[?\d{4}-\d\d-\d\d[T ][\d:.,]+Z?\]? )?(?:\[ INFO \] )?")
TOTAL = re.compile(r"Total time: *(?P<figure>[\d.,:]+) *(?P<unit>milli|micro)seconds")
# Where benchmark_app has "0-th infer request", Open Model Zoo's demos name a network.
NETWORK = re.compile(r"Performance counts for (?!\d+-th )(\S.*)")


class PrintedLayer(NamedTuple):
    name: str
    status: str
    type: str
    kernel: str
    milliseconds: float | None


def layer(line: str) -> PrintedLayer | None:
    start = START.match(line)
    if not start:
        return None
    _, *parts = LABEL.split(line[start.end() :])
    fields = dict(zip(parts[::2], map(str.strip, parts[1::2]), strict=True))
    milliseconds = None
    if "realTime (ms)" in fields:
        milliseconds = figures.decimal(fields["realTime (ms)"])
    elif "execType" in fields:  # without it, the line may be cut off within the time
        milliseconds = _old_milliseconds(fields.get("realTime", ""))
    name = PREFIX.sub("", start["name"])
    kernel = fields.get("execType", "")
    return PrintedLayer(name, start["status"], fields["layerType"], kernel, milliseconds)


def networks(content: str) -> list[str]:
    return sorted({name.strip() for name in NETWORK.findall(content)})


def total_milliseconds(content: str) -> float | None:
    """The sum of the first request's layers, as benchmark_app has it."""
    total = TOTAL.search(content)
    if not total:
        return None
    if total["unit"] == "milli":
        return figures.decimal(total["figure"])
    return _old_milliseconds(total["figure"])


def _old_milliseconds(figure: str) -> float | None:
    if timedelta := TIMEDELTA.fullmatch(figure):
        hours, minutes, seconds = (float(part.replace(",", ".")) for part in timedelta.groups())
        return ((hours * 60 + minutes) * 60 + seconds) * 1000
    microseconds = figures.count(figure)
    return None if microseconds is None else microseconds / 1000
