"""A stand-in for OpenVINO on an NPU, written from the plugin's source. It has met no NPU.

A call's input is a number, by which the times of its layers are multiplied. With WRONG_ADDRESS set,
its counters hold that, or for "own" that of other data, where pybind11's point to theirs.
"""

import ctypes
import json
import os
import struct
import sys
import time
from datetime import timedelta
from types import SimpleNamespace

import ittapi
import numpy  # noqa: F401 (as OpenVINO does)

__version__ = "2026.5.0"

DOMAIN = "ov::phases::npu::inference"
# Name, type, engine, and start and duration in microseconds. Layers overlap.
LAYERS = [("conv", "Convolution", "DPU", 0, 3000), ("softmax", "Softmax", "Shave", 2000, 2000)]
CALL_SECONDS = 0.005


class Model:
    def __init__(self, other=None):
        pass

    def get_name(self):
        return "Model0"

    def get_friendly_name(self):
        return "net"

    def get_ordered_ops(self):
        return []


class Node:
    get_instance_id = None


class Op(Node):
    pass


class Core:
    available_devices = property(lambda self: ("CPU", "NPU"))

    def compile_model(self, model, device_name=None, config=None):
        return CompiledModel(config or {}, is_imported=False)

    def import_model(self, model_stream, device_name, config=None):
        return CompiledModel(config or {}, is_imported=True)

    read_model = add_extension = compile_model


class CompiledModel:
    inputs = property(lambda self: ())

    def __init__(self, config, is_imported):
        self.counting = config.get("PERF_COUNT") == "YES"
        self.times_whole_calls = config.get("NPU_PROFILING_TYPE") == "INFER"
        self.is_imported = is_imported

    def get_property(self, name):
        known = {"NETWORK_NAME": "net", "EXECUTION_DEVICES": "NPU", "PERF_COUNT": self.counting}
        if name == "SUPPORTED_PROPERTIES":
            return known
        if name not in known:
            raise RuntimeError(f"Unsupported configuration key: {name}")
        return known[name]

    def get_runtime_model(self):
        return Model()  # a dummy, with no layers

    def create_infer_request(self):
        return InferRequest(self)


class InferRequest:
    latency = property(lambda self: self.latency_ms)
    input_tensors = output_tensors = property(lambda self: [])

    def __init__(self, model):
        self.model = model
        self.scale = None
        self.is_running = False

    def get_compiled_model(self):
        return self.model

    def infer(self, inputs):
        with ittapi.task("SyncInferenceNPU", domain=DOMAIN):
            self._start(inputs)
            self._finish()

    def start_async(self, inputs):
        self._start(inputs)

    def wait(self):
        self._finish()

    wait_for = set_callback = wait

    def _start(self, scale):
        self.began = time.perf_counter()
        with ittapi.task("Inference::start", domain=DOMAIN):
            if self.model.counting and self.model.is_imported:
                raise RuntimeError("Model was not compiled with profiling enabled")
            self.scale = scale
            self.is_running = True

    def _finish(self):
        if not self.is_running:
            return
        self.is_running = False
        with ittapi.task("Inference::get_result", domain=DOMAIN):
            time.sleep(CALL_SECONDS * self.scale)
        self.latency_ms = 1000 * (time.perf_counter() - self.began)

    @property
    def profiling_info(self):
        """Of this request's last call."""
        if not self.model.counting or self.scale is None:
            return []
        if self.model.times_whole_calls:
            return [counter(name, name, name, 0, 5000) for name in ("AVG", "MIN", "MAX")]
        layers = [
            (name, kind, engine, self.scale * start_us, self.scale * duration_us)
            for name, kind, engine, start_us, duration_us in LAYERS
        ]
        if getenv("NPU_PRINT_PROFILING") == "JSON":
            write_profile(getenv("NPU_PROFILING_OUTPUT_FILE"), layers)
        return [counter(*layer) for layer in layers]


class ProfilingInfo(ctypes.Structure):
    """As in pybind11's objects, the address of the data follows Python's header."""

    _fields_ = [
        ("status_field", ctypes.c_int64),
        ("real_us", ctypes.c_int64),
        ("cpu_us", ctypes.c_int64),
        ("strings", ctypes.c_char * 96),
        ("start_us", ctypes.c_int64),
    ]


class OtherLayout(float):
    """A float's bits follow Python's header."""


def counter(name, kind, engine, start_us, duration_us):
    row = ProfilingInfo(real_us=duration_us, cpu_us=2 * duration_us, start_us=start_us)
    if wrong := os.environ.get("WRONG_ADDRESS"):
        address = id(LAYERS) if wrong == "own" else int(wrong, 0)
        row = OtherLayout(*struct.unpack("d", struct.pack("Q", address)))
    row.node_name = name
    row.node_type = kind
    row.exec_type = engine
    row.status = SimpleNamespace(name="EXECUTED")
    row.real_time = timedelta(microseconds=duration_us)
    row.cpu_time = 2 * row.real_time  # the sum over its engines
    return row


def getenv(name):
    """As the compiler's C++ sees it, which `os.environ` may not."""
    function = (ctypes.cdll.ucrtbase if os.name == "nt" else ctypes.CDLL(None)).getenv
    function.restype = ctypes.c_char_p
    return (function(name.encode()) or b"").decode()


def write_profile(path, layers):
    events = [
        {"name": "process_name", "ph": "M", "pid": 0, "args": {"name": "Cluster (0)"}},
        {"name": "process_name", "ph": "M", "pid": 1, "args": {"name": "Layers"}},
    ]
    for tid, (name, kind, engine, start_us, duration_us) in enumerate(layers):
        span = {"ph": "X", "ts": start_us, "dur": duration_us, "tid": tid}
        events += [
            {"name": "thread_name", "ph": "M", "pid": 0, "tid": tid, "args": {"name": engine}},
            {**span, "name": f"{name}?t_{kind}", "cat": engine, "pid": 0},
            {**span, "name": name, "cat": "Layer", "pid": 1, "args": {"Layer type": kind}},
        ]
    with open(path, "w") as file:
        json.dump({"traceEvents": events}, file)


class AsyncInferQueue:
    """Its requests take turns."""

    def __init__(self, model, jobs):
        self.requests = [InferRequest(model) for _ in range(jobs)]
        self.calls = 0

    def __len__(self):
        return len(self.requests)

    def __getitem__(self, slot):
        return self.requests[slot]

    def get_idle_request_id(self):
        slot = self.calls % len(self.requests)
        self.requests[slot]._finish()
        return slot

    def start_async(self, inputs):
        self.requests[self.get_idle_request_id()]._start(inputs)
        self.calls += 1

    def wait_all(self):
        for request in self.requests:
            request._finish()

    __iter__ = set_callback = wait_all  # never used, but wrapped by the probe


def serialize(model, path):
    raise AssertionError("a dummy would pass for a graph whose layers have all gone")


sys.modules["openvino._pyopenvino"] = sys.modules[__name__]  # the bindings
