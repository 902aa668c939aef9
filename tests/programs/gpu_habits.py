"""A loop that works on the host for far longer than its calls take on the GPU."""

import time

import gpu_models
import openvino as ov

WORK_SECONDS = 0.1


def prepare():
    until = time.thread_time() + WORK_SECONDS
    while time.thread_time() < until:
        pass


request = ov.Core().compile_model(gpu_models.dense(), "GPU").create_infer_request()
for _ in range(12):
    prepare()
    request.infer()
