"""`real_model.py MODEL PERF_COUNT LENGTH...`: a call for each length. Prints the counters and the outputs' hash."""

import hashlib
import json
import sys

import numpy as np
import openvino as ov

path, counting, *lengths = sys.argv[1:]
core = ov.Core()
if path == "googlenet":
    sys.path.append(f"{sys.path[0]}/../../scripts/examples")
    from googlenet import googlenet

    model = googlenet()
else:
    model = core.read_model(path)
compiled = core.compile_model(model, "CPU", {"PERF_COUNT": counting})
request, outputs = compiled.create_infer_request(), hashlib.sha256()
for length in map(int, lengths):
    inputs = [
        np.ones([1, length] if port.partial_shape.is_dynamic else list(port.shape), port.element_type.to_dtype())
        for port in compiled.inputs
    ]
    outputs.update(request.infer(inputs)[0].tobytes())
executed = [layer for layer in request.profiling_info if layer.status.name == "EXECUTED"]
means = {layer.node_name: layer.real_time.total_seconds() * 1e9 for layer in executed}
print(json.dumps({"outputs": outputs.hexdigest(), "means": means}))
