"""Telling apart the devices or sensors of a table that has a row for each."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from itttrace.errors import Error
from itttrace.sources.power import interleaving
from itttrace.sources.power.headings import Heading
from itttrace.sources.power.interleaving import Verdict
from itttrace.sources.power.layout import FIGURE, Layout
from itttrace.sources.power.log import Floats
from itttrace.sources.power.rows import Row, cells
from itttrace.trace.spans import Ints, Mask

MOST_DEVICES = 256
ID_SUFFIX = re.compile(r"[ _.]*(?:id|index|idx|number|no)$", re.IGNORECASE)
FRACTION = re.compile(r"-?\d+[.,]\d*[1-9]\d*")
NVIDIA_POWER = re.compile(r"power\.draw", re.IGNORECASE)


@dataclass(frozen=True)
class Readings:
    rows: list[Row]
    time_ns: Ints
    watts: Floats


def apart(path: Path, table: Layout, readings: Readings, notices: list[str]) -> dict[str, Mask]:
    """The rows of each device, by its name. The only device of a log has the name ""."""
    named = [heading for heading in table.labels if _names_devices(heading, table, readings)]
    rows_of = _grouped(path, table, named, readings)
    verdict = _worst_verdict(table, rows_of, readings)
    if verdict is not Verdict.ONE_DEVICE:
        # No list of words has every heading that people give to their sensors.
        named += [heading for heading in table.headings if _cycles_names(heading, readings)]
        rows_of = _grouped(path, table, named, readings)
        verdict = _worst_verdict(table, rows_of, readings)

    if verdict is Verdict.SEVERAL_DEVICES:
        column = "a column `device`"
        if _is_nvidia(table):
            column = "`index` to --query-gpu"
        raise Error(
            f"{path} has rows of several devices in turn, and no column tells them apart: "
            f"add {column}, or log one device"
        )
    if verdict is Verdict.COARSE_CLOCK:
        notices.append(
            f"{path.name} has several rows for each time: took their mean, as of one device."
        )
    elif len(rows_of) == 1:
        notices.extend(_doubts(path, table, readings))
    return rows_of


def _doubts(path: Path, table: Layout, readings: Readings) -> list[str]:
    """Sensors with a pace each show no pattern in time, and their names may as well be phases."""
    return [
        f"The names under `{heading.name}` in {path.name} take turns, but were read as one "
        "device's. If they are devices, call the column `device`."
        for heading in table.headings
        if _cycles_names(heading, readings)
    ]


def _is_nvidia(table: Layout) -> bool:
    return any(NVIDIA_POWER.search(heading.name) for heading in table.power)


def _names_devices(heading: Heading, table: Layout, readings: Readings) -> bool:
    """`index` may also count rows, `name` be a phase of the work, and `gpu` a load."""
    labels = cells(readings.rows, heading.column)
    if any(FRACTION.fullmatch(label) for label in set(labels)):  # a reading, such as a temperature
        return False
    if heading.names_device or _is_nvidia(table):
        return True
    if table.is_long and not labels[0].isdigit():
        return True
    return interleaving.take_turns(labels, readings.time_ns)


def _cycles_names(heading: Heading, readings: Readings) -> bool:
    if heading.is_time or heading.is_power or heading.is_state:
        return False
    if any(FIGURE.match(label) for label in cells(readings.rows[:1], heading.column)):
        return False  # as for most columns, which spares reading them whole
    labels = cells(readings.rows, heading.column)
    names = set(labels)
    if len(names) < 2 or "" in names or any(FIGURE.match(name) for name in names):
        return False
    return interleaving.take_turns(labels, readings.time_ns)


def _grouped(
    path: Path, table: Layout, named: list[Heading], readings: Readings
) -> dict[str, Mask]:
    telling = _fewest(named, readings.rows)
    if not telling:
        return {"": np.ones(len(readings.rows), np.bool_)}
    parts = [_labels(heading, table, readings.rows) for heading in telling]
    names = ["/".join(filter(None, labels)) for labels in zip(*parts, strict=True)]
    device_of_row, devices = pd.factorize(np.array(names, object), sort=True)
    if len(devices) > MOST_DEVICES:
        raise Error(
            f"{path} names {len(devices):,} devices under `{telling[-1].name}`, "
            f"over the limit of {MOST_DEVICES}: keep the rows of those that matter"
        )
    return {device: device_of_row == at for at, device in enumerate(devices)}


def _fewest(named: list[Heading], rows: list[Row]) -> list[Heading]:
    """Those that tell more devices apart than the ones before. An index goes before a UUID."""
    labels = {heading.column: cells(rows, heading.column) for heading in named}
    shortest_first = sorted(named, key=lambda heading: max(map(len, labels[heading.column])))
    telling: list[Heading] = []
    most = 1
    for heading in shortest_first:
        columns = [labels[each.column] for each in [*telling, heading]]
        rows_of_device = Counter(zip(*columns, strict=True))
        count = len(rows_of_device)
        if telling:  # one garbled name makes no device
            count = sum(own > 1 for own in rows_of_device.values())
        if count > most:
            telling.append(heading)
            most = count
    return sorted(telling, key=lambda heading: heading.column)


def _labels(heading: Heading, table: Layout, rows: list[Row]) -> list[str]:
    """A bare number gets its noun: "Device 0" under "DeviceId"."""
    noun = ID_SUFFIX.sub("", heading.name)
    if noun.lower() == "gpu" or (not noun and _is_nvidia(table)):
        noun = "GPU"
    noun = noun or heading.name
    labels = _spelled_alike(cells(rows, heading.column))
    return [f"{noun} {label}" if label.isdigit() else label for label in labels]


def _spelled_alike(labels: list[str]) -> list[str]:
    """In a table that was typed, "CPU" and "cpu." are one sensor. The usual spelling counts."""
    usual: dict[str, str] = {}
    spelling_of = {}
    for label, _ in Counter(labels).most_common():
        spelling_of[label] = usual.setdefault(label.casefold().rstrip("."), label)
    return [spelling_of[label] for label in labels]


def _worst_verdict(table: Layout, rows_of: dict[str, Mask], readings: Readings) -> Verdict:
    has_gpu_id = any(heading.words != ["name"] for heading in table.labels)
    is_anonymous_gpu = _is_nvidia(table) and not has_gpu_id
    verdicts = []
    for own in rows_of.values():
        read = own & ~np.isnan(readings.watts)
        time_ns = readings.time_ns[read]
        verdicts.append(interleaving.judge(time_ns, readings.watts[read], is_anonymous_gpu))
    return max(verdicts)
