"""A loop of four steps that times itself: `known_shares.py WHERE SECONDS`.

WHERE is one of PLACES. Each loop prints a line of JSON: its pid and tid, and the nanoseconds that
it spent in each step.
"""

import json
import multiprocessing
import os
import random
import sys
import threading
import time

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

import numpy as np
import openvino as ov
import openvino.opset13 as ops

NUMBERS = [random.random() for _ in range(15_000)]
SIDE = 384


def pure_python():
    total = 0
    for number in range(40_000):
        total += number * number


def holds_the_gil():
    sorted(NUMBERS)


def sleeps():
    time.sleep(0.002)


def loop(seconds):
    data = ops.parameter([SIDE, SIDE], np.float32)
    product = ops.matmul(data, np.ones((SIDE, SIDE), np.float32), False, False)
    config = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
    compiled = ov.Core().compile_model(ov.Model([product], [data], "product"), "CPU", config)
    request = compiled.create_infer_request()
    inputs = [np.ones((SIDE, SIDE), np.float32)]

    def infers():
        request.infer(inputs)

    spent = dict.fromkeys([pure_python, holds_the_gil, infers, sleeps], 0)
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        for step in spent:
            start_ns = time.perf_counter_ns()
            step()
            spent[step] += time.perf_counter_ns() - start_ns
    steps = {step.__name__: time_ns for step, time_ns in spent.items()}
    report = {"pid": os.getpid(), "tid": threading.get_native_id(), "steps": steps}
    print(json.dumps(report), flush=True)


PLACES = {
    "main": None,
    "thread": threading.Thread,
    "fork": multiprocessing.get_context("fork").Process,
    "spawn": multiprocessing.get_context("spawn").Process,
}

if __name__ == "__main__":
    runner = PLACES[sys.argv[1]]
    seconds = float(sys.argv[2])
    if runner is None:
        loop(seconds)
    else:
        worker = runner(target=loop, args=(seconds,))
        worker.start()
        worker.join()
