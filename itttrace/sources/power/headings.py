"""Which columns of a meter's table hold the time, power and device, by their headings' words."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

WATTS_IN = {
    **dict.fromkeys(["w", "watt", "watts", "wattage"], 1.0),
    **dict.fromkeys(["mw", "milliwatts"], 1e-3),
    "uw": 1e-6,
    "kw": 1e3,
}
SECONDS_IN = {
    **dict.fromkeys(["s", "sec", "secs", "seconds"], 1.0),
    **dict.fromkeys(["ms", "millis", "milliseconds"], 1e-3),
    **dict.fromkeys(["us", "microseconds"], 1e-6),
    "ns": 1e-9,
    **dict.fromkeys(["min", "minutes"], 60.0),
    **dict.fromkeys(["h", "hours"], 3600.0),
}
UNIT_WORDS = {*WATTS_IN, *SECONDS_IN}
POWER_WORDS = {"power", "pwr", *WATTS_IN}
TIME_WORDS = {
    *("time", "timestamp", "datetime", "date", "elapsed", "epoch", "unix"),
    *("t", "ts", "seconds", "sec", "secs", "ms"),
}
LIMIT_WORDS = {"limit", "cap", "capping", "pl", "tdp", "budget", "threshold"}
EXTREME_WORDS = {"max", "maximum", "min", "minimum", "peak"}  # AMD's tools call the limit "max"
STATE_WORDS = {"state", "pstate", "status", "mode", "management", "throttle", "clocks", "inforom"}
ENERGY_WORDS = {"energy", "joules", "hour", "hours", "wh", "mwh", "kwh"}
NOT_POWER_WORDS = {
    *("factor", "apparent", "reactive", "va", "var", "dbm", "percent", "per", "efficiency"),
    *LIMIT_WORDS,
    *EXTREME_WORDS,
    *STATE_WORDS,
    *ENERGY_WORDS,
}
VALUE_WORDS = {"value", "val", "reading"}
UNIT_HEADINGS = {"unit", "units", "uom"}

# A heading made of these words alone may be over the names of devices.
DEVICE_WORDS = {
    *("device", "deviceid", "tile", "tileid", "sensor", "channel", "rail", "domain", "zone"),
    *("component", "outlet", "host", "hostname", "uuid", "bus", "bdf", "serial"),
}
QUANTITY_WORDS = {"metric", "measurement", "quantity", "parameter", "field", "variable", "type"}
PART_WORDS = {
    *("gpu", "xpu", "npu", "cpu", "card", "socket", "package", "node"),
    *("meter", "port", "plug", "probe", "pdu", "psu"),
}
ID_WORDS = {"id", "index", "idx", "name", "number", "no"}
LABEL_WORDS = {
    *("pci", "minor", "label", "source", "key", "entity"),
    *DEVICE_WORDS,
    *QUANTITY_WORDS,
    *PART_WORDS,
    *ID_WORDS,
}
CAMEL_HUMP = re.compile("(?<=[a-z]{2})(?=[A-Z])")


@dataclass(frozen=True)
class Heading:
    column: int
    name: str
    words: Sequence[str]

    @cached_property
    def is_power(self) -> bool:
        if "%" in self.name:
            return False
        return not POWER_WORDS.isdisjoint(self.words) and NOT_POWER_WORDS.isdisjoint(self.words)

    @property
    def mentions_power(self) -> bool:
        return not POWER_WORDS.isdisjoint(self.words) or not ENERGY_WORDS.isdisjoint(self.words)

    @property
    def is_bare_unit(self) -> bool:
        return watts_in(self.name) is not None

    @property
    def is_limit(self) -> bool:
        return not LIMIT_WORDS.isdisjoint(self.words)

    @property
    def is_state(self) -> bool:
        return not STATE_WORDS.isdisjoint(self.words)

    @property
    def is_value(self) -> bool:
        others = set(self.words) - VALUE_WORDS  # as in "Sensor value"
        return not VALUE_WORDS.isdisjoint(self.words) and others <= LABEL_WORDS

    @property
    def is_unit(self) -> bool:
        return not UNIT_HEADINGS.isdisjoint(self.words)

    @property
    def may_name_device(self) -> bool:
        return bool(self.words) and LABEL_WORDS.issuperset(self.words) and "%" not in self.name

    @property
    def names_device(self) -> bool:
        """Beyond doubt, as "sensor" and "gpu_id" do, and "gpu" or "id" alone do not."""
        if re.search(r"\d", self.name):  # "Channel 1" is over that channel's figures
            return False
        if not DEVICE_WORDS.isdisjoint(self.words):
            return True
        return not PART_WORDS.isdisjoint(self.words) and not ID_WORDS.isdisjoint(self.words)

    @cached_property
    def may_name_quantity(self) -> bool:
        return PART_WORDS.isdisjoint(self.words) and "serial" not in self.words

    @property
    def is_time(self) -> bool:
        return not TIME_WORDS.isdisjoint(self.words) and not self.is_power

    @property
    def is_date_alone(self) -> bool:
        return TIME_WORDS.intersection(self.words) == {"date"}

    @cached_property
    def watts(self) -> float:
        """In one unit of the column."""
        return self._scale(WATTS_IN) or 1

    @property
    def seconds(self) -> float | None:
        """In one unit of the column, where the heading says."""
        return self._scale(SECONDS_IN)

    def _scale(self, scales: Mapping[str, float]) -> float | None:
        """The last unit counts, as in "Watts (mW)"."""
        for word in reversed(self.words):
            if word in scales:
                return scales[word]
        return None


def parse(names: Sequence[str], unit_row: Sequence[str] | None) -> list[Heading]:
    """`unit_row` is the row of units that some meters write below the names."""
    headings = []
    for column, name in enumerate(names):
        words = _words(name)
        if unit_row:
            words += [word for word in _words(unit_row[column]) if word in UNIT_WORDS]
        headings.append(Heading(column, name, words))
    return headings


def of_time(headings: Sequence[Heading]) -> list[Heading]:
    """The one column that gives a row's time, or a date and a time. Empty if there is none."""
    times = [heading for heading in headings if heading.is_time]
    dates = [heading for heading in times if heading.is_date_alone]
    if not dates:
        return times[:1]
    times_of_day = [heading for heading in times if "time" in heading.words]
    return dates[:1] + times_of_day[:1]


def watts_in(unit: str) -> float | None:
    """0.001 for "mW"; None for what is no unit of power."""
    return WATTS_IN.get(_plain(unit).strip("[]()"))


def _words(name: str) -> list[str]:
    """["active", "power", "mw"] for "ActivePower (mW)"."""
    spaced = CAMEL_HUMP.sub(" ", name)
    return re.findall("[a-z]+", _plain(spaced))


def _plain(unit: str) -> str:
    return unit.lower().replace("μ", "u")
