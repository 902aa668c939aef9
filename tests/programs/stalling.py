"""`stalling.py CAUSE`: an even loop around a small model, with one large stall planted in it."""

import gc
import itertools
import mmap
import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import openvino as ov
from callbacks import released_before_exit
from small_models import WIDTH, batch, chain, f32_core, ops

TURNS = 100
SPIKE_SECONDS = 0.5
ONE_THREAD = {"INFERENCE_NUM_THREADS": 1, "NUM_STREAMS": 1}

core = f32_core()
data = batch()


def compiled(model=None):
    return core.compile_model(model or chain(), "CPU", ONE_THREAD)


def around(spike, request=None, inputs=data):
    request = request or compiled().create_infer_request()
    for turn in range(TURNS):
        if turn == TURNS // 2:
            spike()
        request.infer(inputs)


def compute():
    until = time.thread_time() + SPIKE_SECONDS
    while time.thread_time() < until:
        sum(range(1000))


def doze(*_):
    time.sleep(SPIKE_SECONDS)


def repeating():
    """A model whose second input says how often its body runs."""
    x = ops.parameter([32, WIDTH], np.float32, name="x")
    trips = ops.parameter([1], np.int64, name="trips")
    inner = chain(layers=1)
    result = inner.get_results()[0].input_value(0)
    body = ov.Model([ops.constant(True).output(0), result], inner.get_parameters())
    repeat = ops.loop(trips.output(0), ops.constant(True).output(0))
    repeat.set_function(body)
    repeat.set_special_body_ports([-1, 0])
    repeat.set_merged_input(body.get_parameters()[0], x.output(0), result)
    return ov.Model([repeat.get_iter_value(result, -1)], [x, trips], "repeating")


ONCE = [data, np.int64([1])]
OFTEN = [data, np.int64([4_000])]


def plant_python():
    around(compute)


def plant_sleep():
    around(doze)


def plant_input():
    with subprocess.Popen(
        ["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as echo:

        def read_line():
            threading.Timer(SPIKE_SECONDS, echo.stdin.write, [b"\n"]).start()
            echo.stdout.readline()

        around(read_line)


def plant_gc():
    gc.disable()
    heap = [[index] for index in range(3_000_000)]
    around(gc.collect)
    heap.clear()


def plant_interrupted_collection():
    """The signal comes in the middle of a collection, and its handler's exception must arrive."""

    def time_out(*_):
        raise TimeoutError

    def collect():
        signal.signal(signal.SIGVTALRM, time_out)
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.001)
            for _ in range(100):
                gc.collect()
        except TimeoutError:
            return
        sys.exit("the exception was lost")

    heap = [[index] for index in range(200_000)]
    around(collect)
    heap.clear()


def plant_many_collections():
    """With the probe's floor doubling at every second fact, instead of every thousandth."""
    request = compiled().create_infer_request()
    probe = ov.InferRequest.infer.__globals__
    probe["delays"].Floor.FACTS_EACH = 2
    heap = [[index] for index in range(100_000)]
    for _ in range(60):
        gc.collect()
        request.infer(data)
    heap.clear()


def plant_page_faults():
    def touch():
        for _ in range(3):
            with mmap.mmap(-1, 100 << 20, mmap.MAP_PRIVATE) as memory:
                memory.madvise(mmap.MADV_NOHUGEPAGE)
                memory[:: mmap.PAGESIZE] = bytes(len(memory) // mmap.PAGESIZE)

    around(touch)


def plant_compile():
    large = chain("large", layers=150)
    around(lambda: compiled(large))


def plant_gil():
    """The other thread can go on only once a call has let go of the GIL, and then keeps it."""
    request = compiled(repeating()).create_infer_request()
    request.infer([data, np.int64([100])])  # only once: numpy lets go of the GIL to copy them
    gate = threading.Lock()
    gate.acquire()

    def hog():
        sum(range(20_000_000))

    def wait_and_hog():
        gate.acquire()
        hog()

    threading.Thread(target=wait_and_hog).start()
    sys.setswitchinterval(1)
    around(gate.release, request, inputs=None)


def time_off_core():
    return time.monotonic() - time.thread_time()


def plant_cpu_wait():
    """A little work, at the lowest priority, on a core that another process uses."""
    request = compiled().create_infer_request()
    cores = [min(os.sched_getaffinity(0))]
    spin = f"import os\nprint(flush=True)\nwhile os.getppid() == {os.getpid()}: pass"
    with subprocess.Popen([sys.executable, "-c", spin], stdout=subprocess.PIPE) as rival:
        rival.stdout.readline()
        os.sched_setaffinity(rival.pid, cores)

        def give_way():
            os.sched_setaffinity(0, cores)  # only now, because an inference resets it
            os.nice(19)
            until = time_off_core() + SPIKE_SECONDS
            while time_off_core() < until:
                pass
            rival.kill()

        around(give_way, request)


def plant_callback():
    """Which also keeps the next request in the queue."""
    queue = ov.AsyncInferQueue(compiled(), 2)
    queue.set_callback(released_before_exit(lambda _, turn: turn == TURNS // 2 and doze()))
    for turn in range(TURNS):
        queue.start_async(data, turn)
    queue.wait_all()


def plant_new_shape():
    """Each of its many layers prepares a kernel for a shape that it has not seen."""
    random = np.random.default_rng(0)
    y = x = ops.parameter([1, 8, -1, -1], np.float32, name="x")
    widths = [8, *random.integers(8, 48, 500)]
    for before, after in itertools.pairwise(widths):
        weights = random.standard_normal((after, before, 3, 3), np.float32) / 10
        y = ops.convolution(y, weights, [1, 1], [1, 1], [1, 1], [1, 1])
    request = compiled(ov.Model([y], [x], "deep")).create_infer_request()
    for side in (2, 3):
        for _ in range(20):
            request.infer(np.ones((1, 8, side, side), np.float32))


def plant_after_pause():
    """Like a tracker that has lost its object, the model has more to do after a pause."""
    request = compiled(repeating()).create_infer_request()
    for _ in range(4):
        time.sleep(SPIKE_SECONDS)
        request.infer(OFTEN)
        for _ in range(TURNS):
            request.infer(ONCE)


def plant_unknown():
    request = compiled(repeating()).create_infer_request()
    around(lambda: request.infer(OFTEN), request, ONCE)


globals()[f"plant_{sys.argv[1]}"]()
