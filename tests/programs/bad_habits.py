"""Small programs that each do one thing blatantly badly, and a few that do it well. The argument names one."""

import sys
import time

import numpy as np
import openvino as ov
import openvino.opset13 as op

random = np.random.default_rng(0)
core = ov.Core()
ONE_THREAD = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}


def values(*shape):
    return random.random(shape, np.float32)


def conv(x, kernel=3, name=None):
    pad = [kernel // 2] * 2
    return op.convolution(x, values(32, 32, kernel, kernel) / 300, [1, 1], pad, pad, [1, 1], name=name)


def model(build, *shape):
    data = op.parameter(list(shape), np.float32, name="data")
    return ov.Model([build(data)], [data], "habit")


def convolutions(count=4, width=48):
    def build(x):
        for number in range(count):
            x = conv(x, 3 + 2 * (width < 0) * (number % 3), f"conv{number}")
        return x

    return model(build, 1, 32, 48 if width > 0 else 2, width)


def loop(network, settings=ONE_THREAD, runs=30):
    compiled = core.compile_model(network, "CPU", settings)
    data = values(*compiled.input().shape)
    for _ in range(runs):
        compiled(data)


def python_overhead():
    compiled = core.compile_model(convolutions(), "CPU", ONE_THREAD)
    for _ in range(10):
        image = np.array([pixel % 256 / 255 for pixel in range(32 * 48 * 48 * 8)], np.float32)[::8]
        compiled(image.reshape(1, 32, 48, 48).copy())


def outside_layers():
    compiled = core.compile_model(model(lambda x: op.reduce_max(x, [1]), 1024, 2048), "CPU", ONE_THREAD)
    doubles = random.random((2048, 1024)).T
    for _ in range(10):
        compiled(doubles)


def new_shapes(repeats=3):
    compiled = core.compile_model(convolutions(9, -1), "CPU", ONE_THREAD)
    for width in range(2, 14):
        for _ in range(repeats):
            compiled(values(1, 32, 2, width))


def only_new_shapes():
    new_shapes(repeats=1)


def reorders():
    def build(x):  # the convolution wants its channels last, and Roll wants them first
        for _ in range(4):
            x = op.roll(conv(x, 1), [1], [1])
        return x

    loop(model(build, 1, 32, 128, 128))


def reference_kernels():
    loop(model(lambda x: op.cum_sum(conv(x, 1, "conv"), 1, name="running_total"), 1, 32, 96, 96))


def precision_fallback():
    def build(x):  # OpenVINO has no integer kernel for activations that are quantized along the summed axis
        limits = values(1, 512) + 1
        x = op.fake_quantize(x, -limits, limits, -limits, limits, 256)
        weights = op.convert(op.constant(random.integers(-127, 127, (512, 512), np.int8)), np.float32)
        return op.matmul(x, op.multiply(weights, np.float32(0.01)), False, False, name="product")

    loop(model(build, 256, 512))


def uncached_compile(settings=ONE_THREAD):
    def build(x):
        for number in range(200):
            x = op.softmax(op.matmul(x, values(x.shape[1], 8 + number), False, False), 1)
        return x

    loop(model(build, 1, 8), settings, runs=1)


def cached_compile():
    uncached_compile({**ONE_THREAD, "CACHE_DIR": sys.argv[2]})


def repeated_compile():
    for _ in range(4):
        loop(convolutions(), runs=1)


def idle_streams():
    loop(convolutions(), {"NUM_STREAMS": 2})


def busy_streams():
    queue = ov.AsyncInferQueue(core.compile_model(convolutions(16), "CPU", {"NUM_STREAMS": 2}), 4)
    data = values(1, 32, 48, 48)
    for _ in range(40):
        queue.start_async(data, share_inputs=True)
    queue.wait_all()


def two_threads():
    loop(convolutions(), {"INFERENCE_NUM_THREADS": 2}, runs=100)


def two_models():
    networks = [convolutions(), model(lambda x: op.softmax(x, 1, name="scores"), 64, 64)]
    for network in reversed(networks) if "--reversed" in sys.argv else networks:
        loop(network, runs=5)


def oversubscription():
    import multiprocessing

    context = multiprocessing.get_context("spawn")
    start = context.Barrier(3)
    workers = [context.Process(target=worker, args=(start,)) for _ in range(3)]
    for process in workers:
        process.start()
    for process in workers:
        process.join()


def worker(start):
    compiled = core.compile_model(convolutions(16), "CPU")
    data = values(1, 32, 48, 48)
    start.wait()
    end = time.monotonic() + 1
    while time.monotonic() < end:
        compiled(data)


def one_slow_call():
    """Call 7 has the same shapes as the others, but asks the layer `best` to sort far more."""
    data, k = op.parameter([1, 32, 192, 192], np.float32), op.parameter([], np.int32)
    best = op.topk(op.reshape(conv(data, name="conv"), [-1], False), k, 0, "max", "value", name="best")
    compiled = core.compile_model(ov.Model([best.output(0)], [data, k], "habit"), "CPU", ONE_THREAD)
    image = values(1, 32, 192, 192)
    for index in range(12):
        compiled([image, np.array(1_000_000 if index == 7 else 1, np.int32)])


if __name__ == "__main__":
    globals()[sys.argv[1]]()
