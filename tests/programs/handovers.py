"""Passes an input in each way, to a model named for it. Prints the ways that OpenVINO copied."""

import numpy as np
import openvino as ov
from small_models import f32_core, ops

core = f32_core()
SECRET = 123456


def values(dtype=np.float32):
    return np.full((4, 4), SECRET, dtype)


def read_only():
    data = values()
    data.flags.writeable = False
    return data


def compiled(name):
    data = ops.parameter([4, 4], np.float32, name="data")
    return core.compile_model(ov.Model([ops.relu(data)], [data], name), "CPU")


def infer(name, data, *switches):
    request = compiled(name).create_infer_request()
    for _ in range(20):
        request.infer({"data": data}, *switches)
    memory = data.data if isinstance(data, ov.Tensor) else data
    if not np.shares_memory(request.get_input_tensor().data, memory):
        print(name)


infer("copied", values())
infer("shared", values(), True, True)
infer("doubles", values(np.float64), True)
infer("transposed", values().T, True)
infer("read_only", read_only(), True)
infer("tensor", ov.Tensor(values()))
compiled("called")(values())
queue = ov.AsyncInferQueue(compiled("queued"), 1)
queue.start_async(values(), "userdata", True)
queue.wait_all()
