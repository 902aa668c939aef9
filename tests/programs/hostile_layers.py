"""Five layers whose names would act on a page, a spreadsheet, a plot or a terminal, run from THREADS threads."""

import sys
import threading

import numpy as np
import openvino as ov
import openvino.opset13 as ops

NAMES = [
    "</script>=1+1;[red]",
    "$x^$ \\frac",
    "\x1b[31mred\nline",
    "卷积层/注意力",
    "_long/" + "abcdefghi/" * 19 + "last",
]


def work():
    request = compiled.create_infer_request()
    for _ in range(3):
        request.infer(np.ones((64, 256), np.float32))


if __name__ == "__main__":
    x = data = ops.parameter([64, 256], np.float32)
    for name in NAMES:
        x = ops.matmul(x, np.random.rand(256, 256).astype(np.float32), False, False, name=name)
    model = ov.Model([x], [data], "_$模型^$")
    compiled = ov.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    threads = [threading.Thread(target=work) for _ in range(int(sys.argv[1]))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
