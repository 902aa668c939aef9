"""Sensors of how long each GPU and NPU was busy, from Windows' performance counters.

Those count the running time of each process on each engine of an adapter, while the process lives.
"""

from __future__ import annotations

import ctypes
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from ctypes import byref, c_int64, c_uint32, c_void_p, c_wchar_p
from functools import partial

from itttrace import windows
from itttrace.monitor.sensor import Sensor
from itttrace.monitor.shared_reading import SharedReading

RUNNING_TIME = r"\GPU Engine(*)\Running Time"  # NPUs are among them
TICK_S = 100e-9
INSTANCE = re.compile(
    r"pid_\d+_luid_(?P<adapter>0x[\da-f]+_0x[\da-f]+)_(?P<engine>phys_\d+_eng_\d+)"
    r"_engtype_(?P<type>.*)",
    re.IGNORECASE,
)
NPU_ENGINES = ("compute", "neural")
GRAPHICS_ENGINE = "3d"
EARLIER_WORK_S = 2.0  # work is counted when it ends, so some may have begun before we did

# From pdhmsg.h.
VALID = (0, 1)
MORE_DATA = 0x800007D2
NO_DATA = 0x800007D5

Ticks = dict[str, int]  # by instance


class _Item(ctypes.Structure):
    """PDH_RAW_COUNTER_ITEM_W."""

    _fields_ = (
        ("name", c_wchar_p),
        ("status", c_uint32),
        ("time", c_uint32 * 2),
        ("first", c_int64),
        ("second", c_int64),
        ("count", c_uint32),
    )


class Query:
    def __init__(self) -> None:
        self._pdh = windows.library("pdh")
        self._query = c_void_p()
        self._counter = c_void_p()
        _check(self._pdh.PdhOpenQueryW(None, None, byref(self._query)))
        add = self._pdh.PdhAddEnglishCounterW
        self.exists = not add(self._query, RUNNING_TIME, None, byref(self._counter))

    def read(self) -> Ticks:
        _check(self._pdh.PdhCollectQueryData(self._query), NO_DATA)
        size = c_uint32()
        count = c_uint32()
        get = self._pdh.PdhGetRawCounterArrayW
        _check(get(self._counter, byref(size), byref(count), None), MORE_DATA, NO_DATA)
        if not size.value:
            return {}
        buffer = ctypes.create_string_buffer(size.value)
        _check(get(self._counter, byref(size), byref(count), buffer))
        items = (_Item * count.value).from_buffer(buffer)
        return {item.name: item.first for item in items if item.status in VALID}


class Load:
    """An adapter is as busy as its busiest engine, as in the Task Manager."""

    def __init__(self, read: Callable[[], Ticks]) -> None:
        self._read = read
        self._start = time.perf_counter()
        self._latest = read()
        self._busy: Counter[str] = Counter()  # ticks, by adapter
        self._faulty: set[str] = set()
        self._advanced = SharedReading(self._advance)

    def sensors(self) -> Iterator[Sensor]:
        for kind, adapters in self._adapters().items():
            for index, adapter in enumerate(adapters):
                name = f"{kind}-{index}" if len(adapters) > 1 else kind
                read = partial(self._busy_ticks, adapter)
                yield Sensor(f"{name}.busy", "seconds", read, TICK_S, slow=True)

    def _adapters(self) -> dict[str, list[str]]:
        engine_types = defaultdict(set)
        for instance in filter(None, map(INSTANCE.fullmatch, self._latest)):
            engine_types[instance["adapter"]].add(instance["type"].lower())
        adapters = defaultdict(list)
        for adapter, types in sorted(engine_types.items()):
            if kind := _kind(types - {""}):
                adapters[kind].append(adapter)
        return adapters

    def _busy_ticks(self, adapter: str) -> int:
        busy = self._advanced.serve(adapter)
        if adapter in self._faulty:
            raise ValueError("its driver counted more busy time than had passed")
        return busy[adapter]

    def _advance(self) -> Counter[str]:
        reading = self._read()
        steps: dict[str, Counter[str]] = defaultdict(Counter)  # by adapter and engine
        for name, ticks in reading.items():
            if instance := INSTANCE.fullmatch(name):
                step = ticks - self._latest.get(name, 0)
                has_new_owner = step < 0  # of that pid
                steps[instance["adapter"]][instance["engine"]] += ticks if has_new_owner else step
        most_s = time.perf_counter() - self._start + EARLIER_WORK_S
        for adapter, engines in steps.items():
            self._busy[adapter] += max(engines.values())
            # Under OpenVINO, an Arc 130V's count is reported to leap by minutes, to and fro.
            if self._busy[adapter] * TICK_S > most_s:
                self._faulty.add(adapter)
        self._latest = reading
        return self._busy


def sensors() -> Iterator[Sensor]:
    query = Query()
    if query.exists:
        yield from Load(query.read).sensors()


def _kind(engine_types: set[str]) -> str | None:
    """A GPU may have an NPU's types of engine too. Windows' software renderer has only 3D."""
    if engine_types <= {GRAPHICS_ENGINE}:
        return None
    if all(name.startswith(NPU_ENGINES) for name in engine_types):
        return "npu"
    return "gpu"


def _check(signed_status: int, *harmless: int) -> None:
    status = c_uint32(signed_status).value
    if status and status not in harmless:
        raise OSError(0, f"PDH error 0x{status:X}", RUNNING_TIME)
