"""`gpu_habits.py RULE`: a loop on the GPU that has the habit which that finding is about."""

import sys
import time

import gpu_models
import numpy as np
import openvino as ov
import openvino.opset13 as ops

CALLS = 12
WORK_SECONDS = 0.1
LARGE_SHAPE = [1, 8_000_000]


def prepare():
    until = time.thread_time() + WORK_SECONDS
    while time.thread_time() < until:
        pass


def device_idle():
    request = ov.Core().compile_model(gpu_models.dense(), "GPU").create_infer_request()
    for _ in range(CALLS):
        prepare()
        request.infer()


def device_fallback():
    model = gpu_models.with_softmax_on_cpu(gpu_models.dense())
    request = ov.Core().compile_model(model, "HETERO:GPU,CPU").create_infer_request()
    gpu_models.set_kernel_time(20_000)
    for _ in range(CALLS):
        request.infer()


def device_transfers():
    """32 MB each way, for a kernel of 1 µs."""
    x = ops.parameter(LARGE_SHAPE, np.float32)
    model = ov.Model([ops.relu(x)], [x], "net")
    request = ov.Core().compile_model(model, "GPU").create_infer_request()
    gpu_models.set_kernel_time(1)
    data = np.ones(LARGE_SHAPE, np.float32)
    for _ in range(CALLS):
        request.infer(data)


globals()[sys.argv[1]]()
