"""`hostile_layers.py THREADS`: names that would act on a page, spreadsheet, plot or terminal."""

import sys
import threading

import numpy as np
import openvino as ov
from small_models import f32_core, ops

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
    random = np.random.default_rng(0)
    data = ops.parameter([64, 256], np.float32)
    x = data
    for name in NAMES:
        x = ops.matmul(x, random.random((256, 256), np.float32), False, False, name=name)
    model = ov.Model([x], [data], "_$模型^$")
    compiled = f32_core().compile_model(model, "CPU")
    threads = [threading.Thread(target=work) for _ in range(int(sys.argv[1]))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
