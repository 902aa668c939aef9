"""`unusual.py CASE...`: legitimate but unusual programs, which print the same traced or not.

Each prints how often its own code was run, or what it saw.
"""

import builtins
import collections
import contextlib
import dataclasses
import gc
import importlib.util
import inspect
import io
import os
import pathlib
import pickle
import random
import signal
import sys
import tempfile
import threading
import time
import traceback
import warnings
import weakref
from unittest import mock

import numpy as np
import openvino as ov
from callbacks import release
from small_models import batch, chain, f32_core, ops

HUNG_SECONDS = 120
CASES = {}

core = f32_core()
seen = collections.Counter()  # calls of the program's own code


def case(function):
    CASES[function.__name__] = function
    return function


def small(rows=-1, name="net"):
    return chain(name, layers=1, rows=rows)


def compiled(rows=-1, config=None):
    return core.compile_model(small(rows), "CPU", config)


def exercise(model, data=None):
    """Every way to infer."""
    data = batch(2) if data is None else data
    model(data)
    request = model.create_infer_request()
    use_request(request, data)
    use_queue(ov.AsyncInferQueue(model, 2), data)


def use_request(request, data):
    for _ in range(2):
        request.infer(data)
        request.start_async(data)
        request.wait()


def use_queue(queue, data):
    for _ in range(3):
        queue.start_async(data)
    queue.wait_all()


def counting(name, function):
    def counted(*arguments, **keywords):
        seen[name] += 1
        return function(*arguments, **keywords)

    return counted


def watched(base, *methods):
    """A subclass that counts each attribute that is looked up, and each call of these methods."""

    def look_up(self, name):
        seen[f"{base.__name__}.{name}"] += 1
        return base.__getattribute__(self, name)

    members = {name: counting(name, getattr(base, name)) for name in methods}
    return type(f"Watched{base.__name__}", (base,), {"__getattribute__": look_up, **members})


@contextlib.contextmanager
def spied(module, *names):
    with contextlib.ExitStack() as patches:
        for name in names:
            if (module, name) == (os, "sysconf") and os.name == "nt":
                continue
            spy = counting(name, getattr(module, name))
            patches.enter_context(mock.patch.object(module, name, spy))
        yield


@contextlib.contextmanager
def saved():
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "net.xml")
        ov.save_model(small(), path)
        yield path


def show_error(function):
    try:
        function()
    except Exception as error:
        frames = traceback.extract_tb(sys.exc_info()[2])
        print(type(error).__name__, [frame.name for frame in frames], error.__context__)


@case
def array_like_input():
    class Camera:
        def __array__(self, *_, **__):
            seen["frames"] += 1
            return batch(2)

    exercise(compiled(), Camera())


@case
def switches_that_must_be_asked():
    class Switch:
        __bool__ = counting("bool", lambda self: True)

    request = compiled(rows=2).create_infer_request()
    request.infer(batch(2), Switch())
    request.infer(batch(2), share_inputs=Switch(), share_outputs=np.True_)


@case
def states():
    data = ops.parameter([2], np.float32)
    past = ops.read_value(data, "past")
    total = ops.add(past, data)
    network = ov.Model([ops.result(total)], [ops.assign(total, "past")], [data])
    request = core.compile_model(network, "CPU").create_infer_request()
    (state,) = request.query_state()
    state.state = watched(ov.Tensor, "get_byte_size")(np.array([1, 2], np.float32))
    request.infer(np.ones(2, np.float32))
    print(state.state.data, type(state).state.__doc__)
    show_error(lambda held=state: setattr(held, "state", None))
    show_error(lambda held=state: delattr(held, "state"))
    reference = weakref.ref(state)
    del state
    print(reference())


@case
def input_with_properties():
    class Lazy(watched(object)):
        shape = property(counting("shape", lambda self: (2, 128)))

        def __array__(self, *_, **__):
            return batch(2)

    exercise(compiled(), {"x": Lazy()})


@case
def array_subclass():
    exercise(compiled(), batch(2).view(watched(np.ndarray)))


@case
def tensor_subclass():
    exercise(compiled(), watched(ov.Tensor)(batch(2)))


@case
def dict_subclass():
    exercise(compiled(), watched(dict, "items", "__iter__", "__len__")(x=batch(2)))


@case
def list_subclass():
    exercise(compiled(), watched(list, "__iter__", "__len__", "__getitem__")([batch(2)]))


@case
def key_subclass():
    exercise(compiled(), {watched(str, "__hash__", "__eq__", "__str__")("x"): batch(2)})


@case
def input_that_is_a_generator():
    rows = (row for row in batch(2))
    show_error(lambda: compiled()(rows))
    print(len(list(rows)))


@case
def path_like():
    with saved() as path:

        class Location:
            __fspath__ = counting("__fspath__", lambda self: path)
            __str__ = counting("__str__", lambda self: path)

        show_error(lambda: core.read_model(Location()))
        show_error(lambda: core.compile_model(Location(), "CPU"))


@case
def path_subclass():
    with saved() as path:
        location = watched(type(pathlib.Path()), "__str__", "__fspath__")(path)
        core.compile_model(location, "CPU")(batch(2))


@case
def string_subclasses():
    text = watched(str, "__str__", "__eq__", "__hash__", "__contains__", "__len__")
    with saved() as path:
        core.compile_model(text(path), text("CPU"))(batch(2))


@case
def config_subclass():
    config = watched(dict, "__iter__", "__len__", "keys", "items")(NUM_STREAMS="1")
    compiled(config=config)(batch(2))
    print(dict.items(config))


@case
def callable_config_key():
    class Key(str):
        __call__ = counting("key", lambda self: "NUM_STREAMS")

    compiled(config={Key("NUM_STREAMS"): "1"})(batch(2))


@case
def model_subclass():
    class Named(ov.Model):
        get_friendly_name = counting("name", lambda self: "mine")
        get_ordered_ops = counting("ops", lambda self: [])

    x = ops.parameter([1, 8], np.float32)
    core.compile_model(Named([ops.relu(x)], [x]), "CPU")


@case
def core_subclass():
    own_core = watched(ov.Core)()
    with saved() as path:
        own_core.compile_model(path, "HETERO:CPU")(batch(2))


@case
def compiled_model_subclass():
    exercise(watched(ov.CompiledModel, "__setattr__")(compiled()))


@case
def queue_subclass():
    special = ("__getitem__", "__iter__", "__len__", "__hash__", "__eq__", "__setattr__")
    use_queue(watched(ov.AsyncInferQueue, *special)(compiled(), 2), batch(2))


@case
def unhashable_queue_with_slots():
    class Queue(ov.AsyncInferQueue):
        __slots__ = ()
        __hash__ = None

    use_queue(Queue(compiled(), 2), batch(2))


@case
def queue_with_a_destructor():
    class Queue(ov.AsyncInferQueue):
        def __del__(self):
            print("closed")

    use_queue(Queue(core.compile_model(small(), "AUTO"), 2), batch(2))


@case
def patched_openvino():
    with (
        spied(ov.CompiledModel, "get_property", "get_runtime_model"),
        spied(ov.InferRequest, "get_compiled_model", "get_input_tensor", "wait_for"),
        spied(ov.AsyncInferQueue, "get_idle_request_id"),
        spied(ov, "serialize"),
    ):
        exercise(compiled())


@case
def attributes_of_openvinos_objects():
    model = compiled()
    for thing in (model, model.create_infer_request(), ov.AsyncInferQueue(model, 1)):
        print(sorted(vars(thing)))


@case
def nothing_is_kept_alive():
    network = small()
    model = core.compile_model(network, "CPU")
    request = model.create_infer_request()
    data = batch(2)
    use_request(request, data)
    references = [weakref.ref(thing) for thing in (network, model, request, data)]
    del network, model, request, data
    print([reference() is None for reference in references])


@case
def callback_object():
    class Handler(watched(object)):
        def __call__(self, request, data):
            seen["called"] += 1

    handler = Handler()
    queue = ov.AsyncInferQueue(compiled(), 1)
    queue.set_callback(handler)
    use_queue(queue, batch(2))
    held = weakref.ref(handler)
    del handler, queue
    release(held)


@case
def exception_with_methods():
    class Odd(watched(Exception, "__str__", "__repr__", "__setattr__")):
        pass

    class Broken:
        def __array__(self, *_, **__):
            raise Odd("no frame")

    with contextlib.suppress(Odd):
        compiled()(Broken())


@case
def frozen_exception():
    @dataclasses.dataclass(frozen=True)
    class Frozen(Exception):
        code: int

    class Broken:
        def __array__(self, *_, **__):
            raise Frozen(3)

    show_error(lambda: compiled()(Broken()))


@case
def wrong_arguments():
    request = compiled().create_infer_request()
    show_error(lambda: request.infer(object()))
    show_error(lambda: request.infer({"nobody": batch(2)}))
    show_error(lambda: request.wait_for("soon"))
    show_error(lambda: core.compile_model(None, "CPU"))
    show_error(lambda: core.compile_model(small(), 3))
    show_error(lambda: core.compile_model(small(), "CPU", 3))


@case
def patched_builtins():
    network = small()
    names = ("open", "print", "len", "getattr", "sorted", "min", "any", "next", "id")
    with spied(builtins, *names):
        exercise(core.compile_model(network, "CPU"))


@case
def patched_clocks():
    with spied(time, "perf_counter_ns", "monotonic", "time", "perf_counter"):
        exercise(compiled())


@case
def patched_files():
    with (
        saved() as path,
        spied(os, "stat", "remove", "getcwd", "getpid", "fspath", "sysconf", "urandom"),
        spied(os.path, "join", "abspath", "basename", "dirname", "exists", "splitext"),
    ):
        exercise(core.compile_model(path, "CPU"))


@case
def patched_libraries():
    import copy
    import json
    import re

    network = small()
    with (
        spied(json, "dumps"),
        spied(json.JSONEncoder, "encode"),
        spied(re, "findall", "sub", "compile"),
        spied(copy, "copy"),
        spied(gc, "disable", "enable"),
        spied(threading, "get_native_id"),
        spied(np, "shape"),
    ):
        exercise(core.compile_model(network, "CPU"))


@case
def clock_replaced_in_every_module():
    """As freezegun does."""
    real = time.perf_counter_ns
    with contextlib.ExitStack() as patches:
        for module in list(sys.modules.values()):
            for name, value in list(getattr(module, "__dict__", {}).items()):
                if value is real:
                    patches.enter_context(spied(module, name))
        exercise(compiled())


@case
def redirected_streams():
    with contextlib.redirect_stderr(io.StringIO()) as errors:
        exercise(compiled())
    print(repr(errors.getvalue()))


@case
def another_directory_and_no_environment():
    before = os.getcwd()
    with mock.patch.dict(os.environ, clear=True):
        os.chdir("/")
        exercise(compiled())
        os.chdir(before)


@case
def warnings_as_errors():
    network = small()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        exercise(core.compile_model(network, "CPU"))


@case
def collector_and_random_state():
    random.seed(1)
    for switch in (gc.disable, gc.enable):
        switch()
        exercise(compiled())
        print(gc.isenabled(), gc.get_threshold(), random.random())


@case
def no_late_imports():
    before = set(sys.modules)
    exercise(compiled())
    print(sorted(set(sys.modules) - before))


@case
def signatures():
    queue = ov.AsyncInferQueue
    for function in (ov.Core.compile_model, ov.InferRequest.infer, queue.__iter__):
        print(function.__qualname__, inspect.signature(function), len(function.__doc__))
        print(pickle.loads(pickle.dumps(function)) is function)


@case
def pickled_spec():
    spec = pickle.loads(pickle.dumps(ov.__spec__))
    print(spec.name, sorted(vars(spec.loader)))
    if unloaded := importlib.util.find_spec("openvino_genai"):
        pickle.loads(pickle.dumps(unloaded))


@case
def near_the_recursion_limit():
    """Our wrapper is one frame, which leaves no room for the work that follows a first call."""

    def frames_left():
        try:
            return frames_left() + 1
        except RecursionError:
            return 0

    def descend(levels, function):
        return descend(levels - 1, function) if levels else function()

    for room in range(4, 12):
        request = compiled(rows=2).create_infer_request()
        request.start_async(batch(2))
        descend(frames_left() - room, request.wait)
    print("returned")


@case
def timeouts():
    def expire(number, frame):
        del number, frame
        raise ValueError("too slow")

    previous = signal.signal(signal.SIGALRM, expire)
    request = compiled().create_infer_request()
    data = collections.OrderedDict(x=batch(1))
    request.infer(data)
    for attempt in range(200):
        deadline = time.monotonic() + HUNG_SECONDS
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.0005 + attempt * 1e-6)
            while time.monotonic() < deadline:
                request.infer(data)
            sys.exit("a timeout was lost")
        except ValueError:
            seen["timeouts"] += 1
    signal.signal(signal.SIGALRM, previous)


@case
def forked_child():
    exercise(compiled())
    sys.stdout.flush()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if (child := os.fork()) == 0:
            os._exit(3)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


@case
def python_operation():
    """Last but one, because the probe does less once the class exists."""
    import gate

    with spied(gate.Gate, "visit_attributes", "clone_with_new_inputs", "get_friendly_name"):
        core.compile_model(gate.gated(small()), "HETERO:CPU")(batch(2))


class Detector:
    def __init__(self):
        self.queue = ov.AsyncInferQueue(compiled(), 2)
        self.request = compiled().create_infer_request()
        self.tensor = ov.Tensor(batch(2))
        self.queue.start_async(self.tensor)
        self.request.start_async(self.tensor)

    def __del__(self):
        self.queue.wait_all()
        self.request.wait()
        print("flushed")


@case
def destructors_at_exit():
    """One goes with the script's globals, and one as late as any can."""
    global detector
    detector = Detector()
    os.detector = Detector()


def main():
    if os.name == "nt":
        del CASES["timeouts"], CASES["forked_child"]
    for name in sys.argv[1:] or CASES:
        print(f"== {name}")
        seen.clear()
        CASES[name]()
        print(sorted(seen.items()))


main()
