"""What the probe keeps of each compiled model: no OpenVINO object, so it keeps nothing alive."""

from __future__ import annotations

import os
import re
import sys
import threading
import time
from contextlib import suppress
from typing import Any

from . import journal
from .errors import pass_on

TAG = "_itttrace"  # the attribute under which OpenVINO's objects carry our state
SETTINGS = (
    "PERFORMANCE_HINT",
    "PERFORMANCE_HINT_NUM_REQUESTS",
    "EXECUTION_MODE_HINT",
    "INFERENCE_PRECISION_HINT",
    "NUM_STREAMS",
    "INFERENCE_NUM_THREADS",
    "OPTIMAL_NUMBER_OF_INFER_REQUESTS",
    "ENABLE_CPU_PINNING",
    "ENABLE_HYPER_THREADING",
    "SCHEDULING_CORE_TYPE",
    "KV_CACHE_PRECISION",
    "DYNAMIC_QUANTIZATION_GROUP_SIZE",
    "MULTI_DEVICE_PRIORITIES",
    "PERF_COUNT",
)

# Each span of time in which a thread compiled a model or made its first request, as
# (tid, start, end, model). The name of the model's execution task is made in one of them, and
# that is all that ties the two together.
naming: list[tuple[int, int, int, Compiled]] = []


def events_suffice() -> bool:
    """Whether ITT events name each model and layer.

    In 2026.0 all of them carry the name of the first to run.
    """
    release = re.findall(r"\d+", sys.modules["openvino"].__version__)[:2]
    return tuple(map(int, release)) >= (2026, 1)


class Compiled:
    def __init__(self, key: str, name: str, device: str, model: Any) -> None:
        self.key = key
        self.name = name
        self.device = device
        ports = model.inputs
        self.inputs = [_input_name(port) for port in ports]
        self.positions = {name: at for at, port in enumerate(ports) for name in port.get_names()}
        self.shapes = [port.get_partial_shape() for port in ports]
        self.dynamic = any(shape.is_dynamic for shape in self.shapes)
        self.settings = _settings(model)
        self.devices = _devices(model)
        # AUTO starts on the CPU, in brackets, while the real device compiles.
        on_cpu = all(device.startswith("CPU") for device in self.devices)
        self.has_events = events_suffice() and on_cpu
        self.tasks: dict[Any, Any] = {}  # by action and input shapes
        self.steady: Any = None  # the task of a call that needs nothing done around it
        self.types: dict[str, str] | None = None  # by layer, for on_layer
        self.calls = 0
        self.next_look = 1  # the number of calls at which to look at the model again
        self.requests = 0

    def claim_names(self, start_ns: int) -> None:
        window = threading.get_native_id(), start_ns, time.monotonic_ns()
        naming.append((*window, self))
        journal.write("naming", model=self.key, window=window)

    def describe(self, model: Any) -> None:
        cache_hit = _property(model, "LOADED_FROM_CACHE")
        inputs = zip(self.inputs, self.shapes)  # noqa: B905
        journal.write(
            "model",
            key=self.key,
            name=self.name,
            execution_devices=self.devices,
            settings=self.settings,
            inputs={name: shape.to_string() for name, shape in inputs},
            cache_hit=None if cache_hit is None else bool(cache_hit),
        )
        # Otherwise `revisit` saves it, once it has its kernels.
        if not self.dynamic or _python_operations():
            self.save_runtime(model, "compiled")

    def revisit(self, model: Any) -> None:
        """A dynamic model picks its kernels in its first inference, and AUTO may change device."""
        # Asking for the graph waits for any running inference with the GIL held, which a Python
        # operation would need.
        if _python_operations():
            return
        devices = _devices(model) if self.device.startswith("AUTO") else self.devices
        if devices != self.devices:
            self.devices = devices
            journal.write("model", key=self.key, execution_devices=devices)
            self.save_runtime(model, "moved")
        elif self.dynamic and self.next_look == 1:
            self.save_runtime(model, "ran")

    def save_runtime(self, model: Any, moment: str) -> None:
        stem = os.path.join(journal.FOLDER, f"{self.key}.{moment}")
        with suppress(RuntimeError):  # an NPU has no runtime graph
            sys.modules["openvino"].serialize(model.get_runtime_model(), f"{stem}.xml")
            journal.write("model", key=self.key, runtime=f"{self.key}.{moment}.xml")
            os.remove(f"{stem}.bin")  # empty: a runtime graph has no weights


def _input_name(port: Any) -> str:
    name: str = min(port.get_names(), default="")
    return name or port.get_node().get_friendly_name()


def _python_operations() -> bool:
    base = getattr(sys.modules["openvino"], "Op", None)
    if base is None:
        return False
    return any(not kind.__module__.startswith("openvino.") for kind in base.__subclasses__())


def _property(model: Any, name: str) -> Any:
    try:
        return model.get_property(name)
    except Exception as error:  # devices differ in what they answer, and in how they refuse
        pass_on(error)
        return None


def _devices(model: Any) -> list[str]:
    devices = _property(model, "EXECUTION_DEVICES") or []
    return devices.split() if isinstance(devices, str) else list(devices)


def _settings(model: Any) -> dict[str, str]:
    """A fixed list, since other properties may hold paths or keys."""
    supported = _property(model, "SUPPORTED_PROPERTIES") or ()
    found: dict[str, Any] = {}
    if "DEVICE_PROPERTIES" in supported:  # AUTO and HETERO answer for each device
        for properties in reversed(list((_property(model, "DEVICE_PROPERTIES") or {}).values())):
            found.update(properties)
    found.update({name: _property(model, name) for name in SETTINGS if name in supported})
    return {name: _spell(found[name]) for name in SETTINGS if found.get(name) is not None}


def _spell(value: Any) -> str:
    if isinstance(value, bool):
        return "YES" if value else "NO"
    if hasattr(value, "get_type_name"):
        return str(value.get_type_name())
    return str(getattr(value, "name", getattr(value, "num", value)))
