"""Ways to use OpenVINO from Python: `calls.py SCENARIO`."""

import contextlib
import sys
import threading
import time
from pathlib import Path

import numpy as np
import openvino as ov
from small_models import batch, branch, chain, f32_core, loop, ops, split

core = f32_core()


def plain(calls="10", device="CPU"):
    compiled = core.compile_model(chain(), device)
    for _ in range(int(calls)):
        compiled(batch())


def every_way():
    """Seven inferences."""
    compiled = core.compile_model(model=chain(), device_name="CPU")
    compiled(batch())
    compiled.infer_new_request({"x": batch()})
    request = compiled.create_infer_request()
    request.infer(inputs=[batch()])
    request.start_async(batch())
    request.wait()
    ov.CompiledModel(request.get_compiled_model())(batch())
    queue = ov.AsyncInferQueue(compiled, 1)
    queue.start_async(batch())
    queue.wait_all()
    next(iter(queue)).infer(batch())


def queues():
    """Two models at once, on two streams: 20 and 30 inferences. The callbacks of the first take 2 ms."""
    compiled = [core.compile_model(chain(name, prefix=f"{name}/"), "CPU", {"NUM_STREAMS": "2"}) for name in "ab"]

    def feed(model, count, callback):
        queue = ov.AsyncInferQueue(model, 4)
        if callback:
            queue.set_callback(callback)
        for _ in range(count):
            queue.start_async(batch())
        queue.wait_all()

    other = threading.Thread(target=feed, args=(compiled[1], 30, None))
    other.start()
    feed(compiled[0], 20, lambda request, data: time.sleep(0.002))
    other.join()
    time.sleep(0.2)  # traced or not, OpenVINO aborts if a worker lets go of the callback while Python is exiting


def backlog():
    """Eight requests started at once on one stream."""
    compiled = core.compile_model(chain(layers=40, rows=512), "CPU", {"NUM_STREAMS": "1"})
    requests = [compiled.create_infer_request() for _ in range(8)]
    for request in requests:
        request.set_input_tensor(ov.Tensor(batch(512)))
    for request in requests:
        request.start_async()
    for request in requests:
        request.wait()


def threads():
    """Four threads of 10 synchronous calls, which run on the streams' workers."""
    compiled = core.compile_model(chain(), "CPU", {"NUM_STREAMS": "2"})

    def work():
        request = compiled.create_infer_request()
        for _ in range(10):
            request.infer(batch())

    workers = [threading.Thread(target=work) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def virtual(device):
    """Four synchronous and three asynchronous calls."""
    model = chain()
    if device == "HETERO":
        (result,) = model.get_results()
        compiled = split(core, model, {"softmax", result.friendly_name})
    else:
        compiled = core.compile_model(model, device)
    request = compiled.create_infer_request()
    for _ in range(4):
        request.infer(batch())
    for _ in range(3):
        request.start_async(batch())
        request.wait()


def namesakes(folder):
    """Five models called "net": the nth makes n calls."""
    path = str(Path(folder, "net.xml"))
    ov.save_model(chain(), path)
    cached = {"CACHE_DIR": str(Path(folder, "cache"))}
    models = [core.compile_model(core.read_model(path), "CPU"), core.compile_model(chain(layers=1), "CPU")]
    models += [core.compile_model(path, "CPU", cached) for _ in range(2)]
    models.append(core.import_model(models[0].export_model(), "CPU"))
    for count, model in reversed(list(enumerate(models, 1))):
        for _ in range(count):
            model(batch())


def conversion(path):
    core.compile_model(ov.convert_model(path), "CPU")


def failures():
    with contextlib.suppress(RuntimeError):
        core.compile_model(chain("lost"), "NO_SUCH_DEVICE")
    compiled = core.compile_model(chain(), "CPU")
    with contextlib.suppress(RuntimeError):
        compiled(batch(7))
    for _ in range(3):
        compiled(batch())
    x = ops.parameter([-1], np.float32, name="x")
    picky = core.compile_model(ov.Model([ops.reshape(ops.relu(x), np.array([2, 2]), False)], [x], "picky"), "CPU")
    request = picky.create_infer_request()
    for size in (4, 4, 5):
        request.start_async(np.zeros(size, np.float32))
        with contextlib.suppress(RuntimeError):
            request.wait()


def control_flow():
    choice, repeat = core.compile_model(branch(), "CPU"), core.compile_model(loop(5), "CPU")
    for condition in (True, True, True, False):
        choice([np.array(condition), batch()])
        repeat(batch())


def shapes():
    """Rows 1, 2, 3, 4, 5, 6, 7, 7, each given in another way."""
    compiled = core.compile_model(chain(rows=-1), "CPU")
    request, queue = compiled.create_infer_request(), ov.AsyncInferQueue(compiled, 2)
    compiled(batch(1))
    compiled({"x": batch(2)})
    request.infer({compiled.input(0): ov.Tensor(batch(3))})
    request.infer(inputs=(batch(4),))
    request.set_input_tensor(ov.Tensor(batch(5)))
    request.infer()
    request.start_async({0: batch(6)})
    request.wait()
    for _ in range(2):
        queue.start_async([batch(7)])
    queue.wait_all()


def racing_shapes():
    """300 calls on two streams. Those with one row take the first branch, and those with two the second."""
    queue = ov.AsyncInferQueue(core.compile_model(branch(rows=-1), "CPU", {"NUM_STREAMS": "2"}), 8)
    for call in range(300):
        queue.start_async([np.array(call % 2 == 0), batch(1 + call % 2)])
    queue.wait_all()


def mixed():
    """Under AUTO, five times: two long asynchronous calls on the first branch, then a synchronous one on the second."""
    compiled = core.compile_model(branch(rows=-1), "AUTO")
    *background, foreground = (compiled.create_infer_request() for _ in range(3))
    for _ in range(5):
        for request in background:
            request.start_async([np.array(True), batch(8000)], share_inputs=False)
        foreground.infer([np.array(False), batch(1)])
        for request in background:
            request.wait()


def resumed_backlog():
    import ittapi

    queue = ov.AsyncInferQueue(core.compile_model(chain(rows=-1, layers=20), "CPU", {"NUM_STREAMS": "1"}), 4)
    ittapi.pause()
    for call in range(30):
        if call == 10:
            ittapi.resume()
        queue.start_async(batch(1000 + call % 2))
    queue.wait_all()


def timeouts():
    """Every one of 300 timeouts must reach the program, wherever it strikes."""
    import signal

    def expire(*_):
        raise TimeoutError

    signal.signal(signal.SIGALRM, expire)
    request = core.compile_model(chain(rows=-1, layers=1), "CPU").create_infer_request()
    for attempt in range(300):
        deadline = time.monotonic() + 5
        with contextlib.suppress(TimeoutError):
            signal.setitimer(signal.ITIMER_REAL, 0.001 + attempt * 1e-6)
            while time.monotonic() < deadline:
                request.infer(batch(1))
            sys.exit("a timeout was lost")


def annotated():
    """Three rounds of 20 ms of the user's own task, and an inference."""
    import ittapi

    compiled = core.compile_model(chain(), "CPU")
    for _ in range(3):
        with ittapi.task("round", domain="mine"):
            with ittapi.task("preprocess", domain="mine"):
                time.sleep(0.02)
            compiled(batch())


def serve(ready):
    compiled = core.compile_model(chain(), "CPU")
    for count in range(6000):
        compiled(batch())
        time.sleep(0.005)
        if count == 20:
            Path(ready).touch()
        if Path(ready + ".stop").exists():
            break


def for_seconds(seconds):
    compiled, end = core.compile_model(chain(), "CPU"), time.monotonic() + float(seconds)
    while time.monotonic() < end:
        compiled(batch())
        time.sleep(0.002)


globals()[sys.argv[1]](*sys.argv[2:])
