"""A stand-in for OpenVINO on a GPU or NPU, written from their documented behaviour.

It has met neither. An inference takes 5 ms, and its one layer 100 µs to enqueue and 4 ms to run.
"""

import sys
import time
from datetime import timedelta
from types import SimpleNamespace

import ittapi
import numpy  # noqa: F401 (as OpenVINO does)

__version__ = "2026.5.0"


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
    available_devices = property(lambda self: ("CPU", "GPU", "NPU"))

    def compile_model(self, model, device_name=None, config=None):
        return CompiledModel(device_name, config or {})

    read_model = import_model = add_extension = compile_model


class CompiledModel:
    inputs = property(lambda self: ())

    def __init__(self, device, config):
        self.device = device
        self.counting = config.get("PERF_COUNT") == "YES"

    def get_property(self, name):
        known = {
            "NETWORK_NAME": "net",
            "EXECUTION_DEVICES": [self.device],
            "PERF_COUNT": self.counting,
        }
        if name == "SUPPORTED_PROPERTIES":
            return known
        return known[name]

    def get_runtime_model(self):
        raise RuntimeError("not implemented")

    def create_infer_request(self):
        return InferRequest(self)


class InferRequest:
    latency = property(lambda self: 5.0)
    input_tensors = output_tensors = property(lambda self: [])

    def __init__(self, model):
        self.model = model

    def get_compiled_model(self):
        return self.model

    def infer(self, inputs=None):
        self._enqueue(0.005)

    def start_async(self, inputs=None):
        self._enqueue(0)

    def wait(self):
        time.sleep(0.005)

    wait_for = set_callback = wait

    def _enqueue(self, waiting):
        if self.model.device == "NPU":
            with ittapi.task("SyncInferenceNPU", domain="ov::phases::npu::inference"):
                return time.sleep(waiting)
        with ittapi.task("SyncInferenceGPU::infer::Model1", domain="ov::phases::gpu::inference"):
            with ittapi.task("convolution:conv", domain="ov::op::gpu"):
                time.sleep(0.0001)
            return time.sleep(waiting)

    @property
    def profiling_info(self):
        if not self.model.counting:
            raise RuntimeError("Profiling data was not collected")
        return [counter("conv", "Convolution", "EXECUTED"), counter("relu", "Relu", "NOT_RUN")]


def counter(name, kind, status):
    return SimpleNamespace(
        node_name=name,
        node_type=kind,
        exec_type="jit:ir",
        status=SimpleNamespace(name=status),
        real_time=timedelta(milliseconds=4),
        cpu_time=timedelta(microseconds=100),
    )


class AsyncInferQueue:
    """Never used: it has only the names that the probe wraps."""

    __getitem__ = __iter__ = get_idle_request_id = InferRequest.wait
    start_async = wait_all = set_callback = InferRequest.wait


def serialize(model, path):
    raise AssertionError("there is no runtime graph to write")


sys.modules["openvino._pyopenvino"] = sys.modules[__name__]  # the bindings
