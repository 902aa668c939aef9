"""`real_model.py MODEL PERF_COUNT LENGTH...`: a call for each length, at the default precision.

Prints the outputs' hash, and each layer's mean time by OpenVINO's counters.
"""

import hashlib
import json
import sys
from pathlib import Path

import numpy as np
import openvino as ov


def read(core, path):
    if path != "googlenet":
        return core.read_model(path)
    sys.path.append(str(Path(__file__).parents[2] / "scripts" / "examples"))
    from googlenet import googlenet

    return googlenet()


def ones(port, length):
    shape = [1, length] if port.partial_shape.is_dynamic else list(port.shape)
    return np.ones(shape, port.element_type.to_dtype())


path, counting, *lengths = sys.argv[1:]
core = ov.Core()
compiled = core.compile_model(read(core, path), "CPU", {"PERF_COUNT": counting})
request = compiled.create_infer_request()
outputs = hashlib.sha256()
for length in map(int, lengths):
    inputs = [ones(port, length) for port in compiled.inputs]
    outputs.update(request.infer(inputs)[0].tobytes())

executed = [layer for layer in request.profiling_info if layer.status.name == "EXECUTED"]
means = {layer.node_name: layer.real_time.total_seconds() * 1e9 for layer in executed}
print(json.dumps({"outputs": outputs.hexdigest(), "means": means}))
