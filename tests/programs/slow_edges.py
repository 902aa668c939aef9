"""Imports, a step and an exit that are slow. Prints its own clock's time for the first import."""

import contextlib
import importlib.util
import sys
import time

sys.path.insert(0, sys.argv[1])
importlib.util.find_spec("never_imported")
before_ns = time.perf_counter_ns()
import slow_package.part  # noqa: E402, F401

print(time.perf_counter_ns() - before_ns)
time.sleep(0.2)
with contextlib.suppress(ImportError):
    import absent_module  # noqa: F401

import numpy as np  # noqa: E402
import openvino as ov  # noqa: E402


class SlowToClose:
    def __del__(self, sleep=time.sleep):
        sleep(0.1)


def overlap():
    time.sleep(0.01)


def suppress():
    return [overlap() for _ in range(10)]


def run():
    data = ov.opset13.parameter([1, 4], np.float32)
    compiled = ov.Core().compile_model(ov.Model([ov.opset13.relu(data)], [data]), "CPU")
    for _ in range(10):
        compiled(np.ones((1, 4), np.float32))
        [suppress() for _ in range(2)]


kept = SlowToClose()
run()
