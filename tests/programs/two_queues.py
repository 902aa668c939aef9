"""Two models of different sizes with asynchronous requests in flight together."""

import numpy as np
import openvino as ov
from small_models import f32_core, ops


def new_request(name, size):
    data = ops.parameter([size, size], np.float32)
    product = ops.matmul(data, np.eye(size, dtype=np.float32), False, False, name=name)
    compiled = f32_core().compile_model(ov.Model([product], [data], name), "CPU")
    return compiled.create_infer_request()


requests = [new_request("small", 256), new_request("large", 512)]
for _ in range(6):
    for request in requests:
        request.start_async()
    for request in requests:
        request.wait()
