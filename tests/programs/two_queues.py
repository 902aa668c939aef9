"""Two models of different sizes with asynchronous requests in flight together."""

import numpy as np
import openvino as ov
import openvino.opset13 as ops


def compiled(name, size):
    data = ops.parameter([size, size], np.float32)
    product = ops.matmul(data, np.eye(size, dtype=np.float32), False, False, name=name)
    return ov.Core().compile_model(ov.Model([product], [data], name), "CPU")


requests = [compiled("small", 256).create_infer_request(), compiled("large", 512).create_infer_request()]
for _ in range(6):
    for request in requests:
        request.start_async()
    for request in requests:
        request.wait()
