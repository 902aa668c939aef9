"""Sensors of Windows' Energy Meter Interface, after emi.h. Windows 11 offers RAPL through it."""

from __future__ import annotations

import ctypes
import re
import struct
from collections import Counter
from collections.abc import Iterator
from ctypes import byref, c_uint32
from functools import partial

from itttrace import windows
from itttrace.monitor.sensor import Sensor
from itttrace.monitor.shared_reading import SharedReading

INTERFACE = struct.pack("<IHH", 0x45BD8344, 0x7ED6, 0x49CF) + bytes.fromhex("a440c276c933b053")
PRESENT = 0
GENERIC_READ = 0x80000000
SHARE_READ_WRITE = 3
OPEN_EXISTING = 3

GET_VERSION = 0x224000
GET_METADATA_SIZE = 0x224004
GET_METADATA = 0x224008
GET_MEASUREMENT = 0x22400C

VERSION = struct.Struct("<H")
METADATA_SIZE = struct.Struct("<I")
# Of a channel: its unit, and the size of its name, which follows. Version 1 has one channel, with
# the maker, model and revision in between. Version 2 has those first, and a count of channels.
ONLY_CHANNEL = struct.Struct("<I66xH")
CHANNEL_COUNT = struct.Struct("<66xH")
CHANNEL = struct.Struct("<IH")
MEASUREMENT = struct.Struct("<QQ")  # of each channel: energy, and time

PICOWATT_HOURS = 0
JOULES_IN_PICOWATT_HOUR = 3600e-12

RAPL = re.compile(r"RAPL_Package(?P<socket>\d+)_(?P<part>PKG|PP0|PP1|DRAM)", re.IGNORECASE)
RAPL_PARTS = {"PP0": "core", "PP1": "uncore", "DRAM": "dram"}  # as Linux calls them


class Meter:
    def __init__(self, path: str) -> None:
        self._path = path
        create = windows.library("kernel32").CreateFileW
        access = (c_uint32(GENERIC_READ), SHARE_READ_WRITE, None, OPEN_EXISTING)
        try:
            self._device = windows.opened(create, path, *access, 0, None)
        except OSError as error:
            error.filename = path
            raise
        (version,) = VERSION.unpack(self._ask(GET_VERSION, VERSION.size))
        (size,) = METADATA_SIZE.unpack(self._ask(GET_METADATA_SIZE, METADATA_SIZE.size))
        try:
            self.channels = channels(version, self._ask(GET_METADATA, size))
        except struct.error:
            raise OSError(0, "its list of channels is cut short", path) from None
        self._measured = SharedReading(self._measure)

    def picowatt_hours(self, channel: int) -> int:
        return self._measured.serve(channel)[channel]

    def _measure(self) -> list[int]:
        """The driver reads every channel for each request, and there may be one for each core."""
        answer = self._ask(GET_MEASUREMENT, MEASUREMENT.size * len(self.channels))
        return [energy for energy, _ in MEASUREMENT.iter_unpack(answer)]

    def _ask(self, code: int, size: int) -> bytes:
        answer = ctypes.create_string_buffer(size)
        control = windows.library("kernel32").DeviceIoControl
        if not control(self._device, code, None, 0, answer, size, byref(c_uint32()), None):
            raise windows.last_error(self._path)
        return answer.raw


def sensors() -> Iterator[Sensor]:
    """A meter that fails is told of last, so that it does not hide the others."""
    meters = []
    failures = []
    for path in _device_paths():
        try:
            meters.append(Meter(path))
        except OSError as error:
            failures.append(error)
    yield from _sensors_of(meters)
    if failures:
        raise failures[0]


def channels(version: int, metadata: bytes) -> list[tuple[int, str]]:
    """The unit and name of each. There are none in a version that we do not know."""
    if version == 1:
        unit, size = ONLY_CHANNEL.unpack_from(metadata)
        return [(unit, _name(metadata, ONLY_CHANNEL.size, size))]
    if version != 2:
        return []
    (count,) = CHANNEL_COUNT.unpack_from(metadata)
    found = []
    offset = CHANNEL_COUNT.size
    for _ in range(count):
        unit, size = CHANNEL.unpack_from(metadata, offset)
        found.append((unit, _name(metadata, offset + CHANNEL.size, size)))
        offset += CHANNEL.size + size
    return found


def _name(metadata: bytes, offset: int, size: int) -> str:
    name, _, _ = metadata[offset : offset + size].decode("utf-16-le", "replace").partition("\0")
    return name or "meter"


def _sensors_of(meters: list[Meter]) -> Iterator[Sensor]:
    named = [
        (name, partial(meter.picowatt_hours, channel))
        for meter in meters
        for channel, (unit, name) in enumerate(meter.channels)
        if unit == PICOWATT_HOURS
    ]
    sockets = {rapl["socket"] for name, _ in named if (rapl := RAPL.fullmatch(name))}
    uses: Counter[str] = Counter()
    for name, read in named:
        domain = _domain(name, several_sockets=len(sockets) > 1)
        uses[domain] += 1
        if uses[domain] > 1:
            domain += f"#{uses[domain]}"
        yield Sensor(f"energy.{domain}", "joules", read, JOULES_IN_PICOWATT_HOUR)


def _domain(channel: str, several_sockets: bool) -> str:
    rapl = RAPL.fullmatch(channel)
    if not rapl:
        return channel
    package = f"package-{rapl['socket']}"
    part = RAPL_PARTS.get(rapl["part"].upper())
    if part is None:
        return package
    return f"{package}/{part}" if several_sockets else part


def _device_paths() -> list[str]:
    devices = windows.library("cfgmgr32")
    length = c_uint32()
    if devices.CM_Get_Device_Interface_List_SizeW(byref(length), INTERFACE, None, PRESENT):
        return []
    paths = ctypes.create_unicode_buffer(length.value)
    if devices.CM_Get_Device_Interface_ListW(INTERFACE, None, paths, length, PRESENT):
        return []
    return list(filter(None, ctypes.wstring_at(paths, length.value).split("\0")))
