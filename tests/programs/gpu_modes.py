"""`gpu_modes.py [--counters] [--no-layer] MODE...`: a model for each mode, which is its name.

Each makes rounds of calls with kernels of 1, 1, 1 and 4 ms. With --counters it turns them on
itself, and prints the GPU's as JSON.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

ROUNDS_US = (1000, 1000, 1000, 4000)
UNLIKE_US = (1000, 3000, 9000, 27000)  # a mean of these shows which calls are in it
AT_ONCE = 4  # calls in a round of a queue
CALLS_ON_CPU = 3

folder = tempfile.TemporaryDirectory()
hold = Path(folder.name, "hold")
os.environ["HOLD_BUILDS"] = str(hold)
if "--no-layer" in sys.argv:  # as with a loader that knows none: only the rig's own stays
    os.environ["OPENCL_LAYERS"] = os.environ["OPENCL_LAYERS"].split(os.pathsep)[0]

sys.path.insert(0, str(Path(__file__).parent))  # which `python -I` leaves out
import gpu_models  # noqa: E402
import numpy as np  # noqa: E402
import openvino as ov  # noqa: E402

COUNTERS = {"PERF_COUNT": "YES"} if "--counters" in sys.argv else {}
core = ov.Core()


def compiled(name, device="GPU", model=None, **config):
    model = model or gpu_models.dense()
    model.set_friendly_name(name)
    return core.compile_model(model, device, {**COUNTERS, **config})


def blocking(model):
    request = model.create_infer_request()
    for microseconds in ROUNDS_US:
        gpu_models.set_kernel_time(microseconds)
        request.infer()
    return request


def started(model):
    request = model.create_infer_request()
    for microseconds in ROUNDS_US:
        gpu_models.set_kernel_time(microseconds)
        request.start_async()
        request.wait()
    return request


def queued(model):
    queue = ov.AsyncInferQueue(model, AT_ONCE)
    for microseconds in ROUNDS_US:
        gpu_models.set_kernel_time(microseconds)
        for _ in range(AT_ONCE):
            queue.start_async()
        queue.wait_all()
    return queue


def counters(request):
    if not COUNTERS:
        return None
    if isinstance(request, ov.AsyncInferQueue):
        request = request[0]  # with one stream, any will do
    on_gpu = [row for row in request.profiling_info if "_gpu_" in row.exec_type]
    # The number in a name such as Result_6 counts every node that the process has made.
    return {row.node_name.rstrip("0123456789"): row.real_time.total_seconds() for row in on_gpu}


def sync(name):
    return counters(blocking(compiled(name)))


def asynchronous(name):
    return counters(started(compiled(name)))


def queue(name):
    return counters(queued(compiled(name)))


def streams(name):
    queued(compiled(name, NUM_STREAMS="2"))  # which stream gets which call is left to chance


def batch(name):
    return counters(queued(compiled(name, f"BATCH:GPU({AT_ONCE})", AUTO_BATCH_TIMEOUT="3000")))


def throughput(name):
    blocking(compiled(name, PERFORMANCE_HINT="THROUGHPUT"))


def watched(model):
    """The time of each call's kernels, and the mean of fc that the counters give after it."""
    request = model.create_infer_request()
    seen = []
    for microseconds in UNLIKE_US:
        gpu_models.set_kernel_time(microseconds)
        request.infer()
        seen.append((microseconds, round(1e6 * counters(request)["fc"])))
    return seen


def watched_streams(name):
    return watched(compiled(name, NUM_STREAMS="2"))


def watched_throughput(name):
    return watched(compiled(name, PERFORMANCE_HINT="THROUGHPUT"))


def cold(name):
    return counters(blocking(compiled(name, CACHE_DIR=f"{folder.name}/cold")))


def warm(name, rounds=blocking):
    """From a blob that was built without counters. The model that runs is "warm#2"."""
    cache = f"{folder.name}/warm"
    source = gpu_models.dense()
    compiled(name, model=source, CACHE_DIR=cache, PERF_COUNT="NO")
    model = compiled(name, model=source, CACHE_DIR=cache)
    assert model.get_property("LOADED_FROM_CACHE")
    return counters(rounds(model))


def warm_queue(name):
    return warm(name, queued)


def auto(name, rounds=blocking):
    hold.touch()
    model = compiled(name, "AUTO:GPU,CPU")
    early = model.create_infer_request()
    for _ in range(CALLS_ON_CPU):
        early.infer()
    hold.unlink()
    while model.get_property("EXECUTION_DEVICES") == ["(CPU)"]:
        time.sleep(0.01)
    return counters(rounds(model))


def auto_queue(name):
    return auto(name, queued)


def split(name):
    return compiled(name, "HETERO:GPU,CPU", gpu_models.with_softmax_on_cpu(gpu_models.dense()))


def hetero(name):
    return counters(blocking(split(name)))


def hetero_queue(name):
    return counters(queued(split(name)))


def reordered(name):
    return counters(blocking(compiled(name, model=gpu_models.convolution())))


def detector(name):
    blocking(compiled(name, model=gpu_models.detector()))


def dynamic(name):
    """The kernels of a call of N rows take N ms."""
    request = compiled(name, model=gpu_models.dense(rows=-1)).create_infer_request()
    for rows in (1, 2, 1, 2, 1, 2):
        gpu_models.set_kernel_time(1000 * rows)
        request.infer(np.ones((rows, gpu_models.WIDTH), np.float32))


def twins(name):
    """Two compilations of one name, whose calls overlap: two of the first to one of the second."""
    gpu_models.set_kernel_time(1000)
    first = ov.AsyncInferQueue(compiled(name), 2)
    second = ov.AsyncInferQueue(compiled(name), 1)
    for _ in ROUNDS_US:
        for each in (first, second, first):
            each.start_async()
    first.wait_all()
    second.wait_all()


def killed(name):
    request = blocking(compiled(name))  # noqa: F841 (alive to the end)
    print("{}", flush=True)
    os._exit(0)


def forgotten(name):
    """Only the model's own request has run, and the model is still there at exit."""
    global kept
    kept = compiled(name)
    kept()


modes = [word for word in sys.argv[1:] if not word.startswith("--")]
print(json.dumps({mode: globals()[mode](mode) for mode in modes}))
