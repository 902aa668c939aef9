"""Ways to use OpenVINO from Python: `calls.py SCENARIO [ARGUMENT...]`."""

import contextlib
import signal
import sys
import threading
import time
from pathlib import Path

import numpy as np
import openvino as ov
from callbacks import released_before_exit
from small_models import batch, branch, chain, f32_core, loop, ops, split

ONE_STREAM = {"NUM_STREAMS": "1"}
TWO_STREAMS = {"NUM_STREAMS": "2"}
HUNG_SECONDS = 120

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


def feed(compiled, count, callback=None):
    queue = ov.AsyncInferQueue(compiled, 4)
    if callback:
        queue.set_callback(released_before_exit(callback))
    for _ in range(count):
        queue.start_async(batch())
    queue.wait_all()


def queues():
    """Two models at once: 20 and 30 inferences. The callbacks of the first take 2 ms."""

    def callback(request, data):
        time.sleep(0.002)

    first = core.compile_model(chain("a", prefix="a/"), "CPU", TWO_STREAMS)
    second = core.compile_model(chain("b", prefix="b/"), "CPU", TWO_STREAMS)
    other = threading.Thread(target=feed, args=(second, 30))
    other.start()
    feed(first, 20, callback)
    other.join()


def backlog():
    """Eight requests on one stream, all started before the first can end."""
    import gate

    compiled = core.compile_model(gate.gated(chain()), "CPU", ONE_STREAM)
    requests = [compiled.create_infer_request() for _ in range(8)]
    with gate.closed():
        for request in requests:
            request.start_async(batch())
        requests[0].wait_for(50)  # milliseconds, in vain
    for request in requests:
        request.wait()


def threads():
    """Four threads of 10 synchronous calls, which run on the streams' workers."""
    compiled = core.compile_model(chain(), "CPU", TWO_STREAMS)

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


def generic_file(folder):
    """A model without a name of its own, compiled without a cache and then twice with one."""
    path = Path(folder, "encoder", "openvino", "model.xml")
    path.parent.mkdir(parents=True)
    model = chain()
    model.set_friendly_name("main_graph")
    ov.save_model(model, path)
    core.compile_model(core.read_model(path), "CPU")
    core.set_property({"CACHE_DIR": str(Path(folder, "cache"))})
    for _ in range(2):
        core.compile_model(path, "CPU")


def namesakes(folder):
    """Five models called "net": the nth makes n calls."""
    path = str(Path(folder, "net.xml"))
    ov.save_model(chain(), path)
    caching = {"CACHE_DIR": str(Path(folder, "cache"))}
    read = core.compile_model(core.read_model(path), "CPU")
    built = core.compile_model(chain(layers=1), "CPU")
    cache_miss = core.compile_model(path, "CPU", caching)
    cache_hit = core.compile_model(path, "CPU", caching)
    imported = core.import_model(read.export_model(), "CPU")
    for count, compiled in ((5, imported), (4, cache_hit), (3, cache_miss), (2, built), (1, read)):
        for _ in range(count):
            compiled(batch())


def conversion(path):
    core.compile_model(ov.convert_model(path), "CPU")


def failures():
    """A compilation, the first of four synchronous calls, and the last of three others."""
    with contextlib.suppress(RuntimeError):
        core.compile_model(chain("lost"), "NO_SUCH_DEVICE")

    compiled = core.compile_model(chain(), "CPU")
    with contextlib.suppress(RuntimeError):
        compiled(batch(7))
    for _ in range(3):
        compiled(batch())

    x = ops.parameter([-1], np.float32, name="x")
    square = ops.reshape(ops.relu(x), np.array([2, 2]), False)
    picky = core.compile_model(ov.Model([square], [x], "picky"), "CPU")
    request = picky.create_infer_request()
    for size in (4, 4, 5):
        request.start_async(np.zeros(size, np.float32))
        with contextlib.suppress(RuntimeError):
            request.wait()


def control_flow():
    choice = core.compile_model(branch(), "CPU")
    repeat = core.compile_model(loop(5), "CPU")
    for condition in (True, True, True, False):
        choice([np.array(condition), batch()])
        repeat(batch())


def shapes():
    """Rows 1, 2, 3, 4, 5, 6, 7, 7, each given in another way."""
    compiled = core.compile_model(chain(rows=-1), "CPU")
    request = compiled.create_infer_request()
    queue = ov.AsyncInferQueue(compiled, 2)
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
    """300 calls on two streams. Those with one row take the first branch, and the rest have two."""
    compiled = core.compile_model(branch(rows=-1), "CPU", TWO_STREAMS)
    queue = ov.AsyncInferQueue(compiled, 8)
    for _ in range(150):
        queue.start_async([np.array(True), batch(1)])
        queue.start_async([np.array(False), batch(2)])
    queue.wait_all()


def mixed():
    """Under AUTO, five rounds.

    Each starts two long asynchronous calls on one branch, then a synchronous one on the other.
    """
    compiled = core.compile_model(branch(rows=-1), "AUTO")
    background = [compiled.create_infer_request() for _ in range(2)]
    foreground = compiled.create_infer_request()
    for _ in range(5):
        for request in background:
            request.start_async([np.array(True), batch(8000)], share_inputs=False)
        foreground.infer([np.array(False), batch(1)])
        for request in background:
            request.wait()


def resumed_backlog():
    """Recording resumes with one call running and three queued. Twenty more follow."""
    import gate
    import ittapi

    compiled = core.compile_model(gate.gated(chain(rows=-1)), "CPU", ONE_STREAM)
    queue = ov.AsyncInferQueue(compiled, 4)

    def submit(count):
        for call in range(count):
            queue.start_async(batch(1 + call % 2))

    ittapi.pause()
    with gate.closed():
        submit(4)
        gate.reached.wait()
        ittapi.resume()
    submit(20)
    queue.wait_all()


def timeouts():
    """Every one of 300 timeouts must reach the program, wherever it strikes."""

    def expire(*_):
        raise TimeoutError

    signal.signal(signal.SIGALRM, expire)
    request = core.compile_model(chain(rows=-1, layers=1), "CPU").create_infer_request()
    for attempt in range(300):
        deadline = time.monotonic() + HUNG_SECONDS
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


def serve():
    """For each number on its input, makes so many calls and answers with a line."""
    compiled = core.compile_model(chain(), "CPU")
    for line in sys.stdin:
        for _ in range(int(line)):
            compiled(batch())
        print("done", flush=True)


def for_seconds(seconds):
    """Prints the monotonic clock after its first call, and goes on calling for so long."""
    compiled = core.compile_model(chain(), "CPU")
    compiled(batch())
    print(time.perf_counter_ns())
    end = time.monotonic() + float(seconds)
    while time.monotonic() < end:
        compiled(batch())
        time.sleep(0.002)


scenario, *arguments = sys.argv[1:]
globals()[scenario](*arguments)
