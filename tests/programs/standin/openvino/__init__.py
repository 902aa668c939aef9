"""A stand-in for OpenVINO on a GPU or NPU, written from their documented behaviour. It has met neither.

An inference takes 5 ms. Its one layer takes 100 µs to enqueue and 4 ms on the device.
"""

import time
from datetime import timedelta
from types import SimpleNamespace

import ittapi

__version__ = "2026.5.0"


class Core:
    available_devices = ("CPU", "GPU", "NPU")

    def compile_model(self, model, device_name=None, config=None):
        return CompiledModel(device_name, config or {})

    read_model = import_model = compile_model


class CompiledModel:
    inputs = ()

    def __init__(self, device, config):
        self.device, self.counting = device, config.get("PERF_COUNT") == "YES"

    def get_property(self, name):
        known = {"NETWORK_NAME": "net", "EXECUTION_DEVICES": [self.device], "PERF_COUNT": self.counting}
        return known if name == "SUPPORTED_PROPERTIES" else known[name]

    def get_runtime_model(self):
        raise RuntimeError("not implemented")

    def create_infer_request(self):
        return InferRequest(self)


class InferRequest:
    latency = 5.0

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
        times = {"real_time": timedelta(milliseconds=4), "cpu_time": timedelta(microseconds=100)}
        return [
            SimpleNamespace(
                node_name=name, node_type=kind, exec_type="jit:ir", status=SimpleNamespace(name=status), **times
            )
            for name, kind, status in (("conv", "Convolution", "EXECUTED"), ("relu", "Relu", "NOT_RUN"))
        ]


class AsyncInferQueue:
    __getitem__ = __iter__ = start_async = get_idle_request_id = wait_all = set_callback = InferRequest.wait


def serialize(model, path):
    raise AssertionError("there is no runtime graph to write")
