"""Sensors of an Intel NPU: how long it was busy, and its memory."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from itttrace.monitor.gauge import Gauge
from itttrace.monitor.sensor import MICRO, Sensor


def sensors(sysfs: Path) -> Iterator[Sensor]:
    devices = sorted({path.parent for path in sysfs.glob("bus/pci/drivers/intel_vpu/*/npu_*")})
    for index, device in enumerate(devices):
        name = f"npu-{index}" if len(devices) > 1 else "npu"
        busy = Gauge(device / "npu_busy_time_us")
        memory = Gauge(device / "npu_memory_utilization")
        # Slow, because a reading takes the lock under which jobs are submitted.
        yield Sensor(f"{name}.busy", "seconds", busy.count, MICRO, slow=True)
        yield Sensor(f"{name}.memory", "bytes", memory.count, slow=True)
