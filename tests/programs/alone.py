"""`alone.py CASE`: unusual programs that need an interpreter to themselves."""

import sys

HUNG_SECONDS = 120


def patched_before_the_import():
    import builtins
    import json
    import os
    import threading
    import time
    from unittest import mock

    import numpy  # noqa: F401

    targets = [
        (builtins, "open"),
        (json, "dumps"),
        (os, "urandom"),
        (os, "sysconf"),
        (os, "remove"),
        (threading, "get_native_id"),
        (time, "perf_counter_ns"),
    ]
    spies = {}
    for module, name in targets:
        spies[name] = mock.patch.object(module, name, wraps=getattr(module, name)).start()

    from small_models import batch, chain, f32_core

    for spy in spies.values():
        spy.reset_mock()
    f32_core().compile_model(chain(rows=-1), "CPU")(batch())
    print({name: spy.call_count for name, spy in spies.items()})


def imported_twice():
    import openvino

    del sys.modules["openvino"]
    import openvino  # noqa: F401, F811
    from small_models import batch, chain, f32_core

    f32_core().compile_model(chain(), "CPU")(batch())


def failing_callback():
    """The queue hands the callback's exception to the next `start_async`."""
    import os
    import traceback

    import openvino as ov
    from small_models import batch, chain, f32_core

    def callback(request, data):
        raise ValueError("my mistake")

    queue = ov.AsyncInferQueue(f32_core().compile_model(chain(), "CPU"), 1)
    queue.set_callback(callback)
    queue.start_async(batch())
    try:
        queue.start_async(batch())
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        print(type(error).__name__, str(error).splitlines()[0], [frame.name for frame in frames])
    sys.stdout.flush()
    os._exit(0)  # OpenVINO may abort while it lets go of such a queue


def racing_first_calls():
    """The first inferences of four threads coincide, which can hang OpenVINO even untraced."""
    import faulthandler
    import threading

    import numpy as np
    import openvino as ov
    from small_models import ops

    faulthandler.dump_traceback_later(HUNG_SECONDS, exit=True)
    x = ops.parameter([1, 8], ov.Type.f32)
    compiled = ov.compile_model(ov.Model([ops.relu(x)], [x]), "CPU")
    barrier = threading.Barrier(4)

    def work(request):
        barrier.wait()
        request.infer(np.ones((1, 8), "f"), share_inputs=True)

    requests = [compiled.create_infer_request() for _ in range(barrier.parties)]
    threads = [threading.Thread(target=work, args=(request,)) for request in requests]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    print("done")


def waiting_beside_an_endless_request():
    """One request loops for hours. Waiting for another, which is over, returns."""
    import faulthandler
    import os
    import threading
    import time

    import numpy as np
    import openvino as ov
    from small_models import batch, loop, ops

    faulthandler.dump_traceback_later(HUNG_SECONDS, exit=True)
    model = loop(1)
    trips = ops.parameter([-1], np.int64, name="trips")
    (repeat,) = (node for node in model.get_ops() if node.friendly_name == "repeat")
    repeat.input(0).replace_source_output(ops.reduce_sum(trips, [0]).output(0))
    model.add_parameters([trips])
    compiled = ov.compile_model(model, "CPU", {"NUM_STREAMS": "1"})

    short = compiled.create_infer_request()
    ended = threading.Event()
    short.set_callback(lambda _: ended.set(), None)
    short.start_async([batch(), np.int64([1])])
    ended.wait()
    endless = compiled.create_infer_request()
    endless.start_async([batch(), np.int64([2**31 - 1])])
    time.sleep(0.2)  # for it to get under way; if it has not, the case is only easier
    short.wait()
    print("returned", flush=True)
    os._exit(0)


def torch_inputs():
    import torch
    from small_models import batch, chain, f32_core

    class Spy(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, arguments=(), keywords=None):
            print(function.__name__)
            return function(*arguments, **(keywords or {}))

    compiled = f32_core().compile_model(chain(rows=-1), "CPU")
    compiled(torch.from_numpy(batch(3)))
    data = torch.from_numpy(batch(4))
    with Spy():
        compiled(data)


def control_characters():
    from small_models import batch, chain, f32_core

    f32_core().compile_model(chain(prefix="\x07\x1b"), "CPU")(batch())


def overlapping():
    """A dynamic model that is idle only once its queue has drained."""
    import openvino as ov
    from small_models import batch, chain, f32_core

    queue = ov.AsyncInferQueue(f32_core().compile_model(chain(rows=-1), "CPU"), 4)
    data = batch(2000)
    for _ in range(11):
        queue.start_async(data, share_inputs=True)
    queue.wait_all()


globals()[sys.argv[1]]()
