"""itttrace.on_layer: hands the layers that have just run from the collector to the user's code."""

from __future__ import annotations

import _thread
import os
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from struct import Struct
from typing import Any

from . import hook, native, passive
from .compiled import Compiled, naming
from .errors import describe, from_signal, pass_on
from .itt import BUILT_IN, COLLECTOR

LAYERS = os.environ.get("ITTTRACE_DETAIL") != "stages"
AVAILABLE = LAYERS and BUILT_IN and "ITTTRACE_EVENTS" in os.environ
ORIGIN_NS = int(os.environ.get("ITTTRACE_ORIGIN_NS", 0))
WATCHED = Struct("IIQQ")  # native/watch.h: execution's label, layer's label, start, duration
ROOM = 4096
STDERR = 2

Layer = tuple[str, str, "int | None", int]

_lock = _thread.RLock()  # a signal's handler may infer while its thread holds this
_failed: set[int] = set()  # the ids of callbacks that have raised


@cache
def start() -> Any:
    """Have the collector keep finished layers from now on."""
    import ctypes

    library = ctypes.CDLL(COLLECTOR, winmode=0)  # which searches the PATH, as ITT does
    library.itttrace_take.argtypes = ctypes.c_void_p, ctypes.c_size_t
    library.itttrace_label.restype = ctypes.c_char_p
    library.itttrace_watch()
    return library


def learn_types(compiled: Compiled, request: Any) -> None:
    """Many layers call themselves just "Node" in their events."""
    if compiled.types is not None:
        return
    graph = compiled.runtime_graph(native.Request.get_compiled_model(request))
    if graph is None:
        return
    nodes = graph.get_ops()
    compiled.types = {
        node.get_friendly_name(): node.get_rt_info()["layerType"].astype(str) for node in nodes
    }


def finished() -> list[Layer]:
    """The layers of every execution that has ended since the last call."""
    with _lock:
        return list(_take())


def deliver(layers: Iterable[Layer]) -> None:
    for layer in layers:
        for callback in hook.layer_callbacks:
            try:
                callback(*layer)
            except Exception as error:
                if from_signal(error):
                    raise
                _complain(callback, error)


def _complain(callback: Callable[..., object], error: Exception) -> None:
    if id(callback) in _failed:
        return
    _failed.add(id(callback))
    is_function = passive.definer(callback, "__call__") == "builtins"
    name = getattr(callback, "__name__", "callback") if is_function else "callback"
    say(
        f"on_layer: {name} raised {describe(error)}; "
        "the program goes on, and further errors are not shown"
    )


@cache
def say(message: str) -> None:
    """Not through `sys.stderr`, which the program may have replaced."""
    try:
        os.write(STDERR, f"itttrace: {message}\n".encode(errors="backslashreplace"))
    except OSError as error:
        pass_on(error)


def _take() -> Iterator[Layer]:
    import ctypes

    buffer = ctypes.create_string_buffer(ROOM * WATCHED.size)
    while taken := start().itttrace_take(buffer, ROOM):
        records = ctypes.string_at(buffer, taken * WATCHED.size)
        for execution, label, start_ns, duration_ns in WATCHED.iter_unpack(records):
            if model := _model(execution):
                name, outer, _, _ = _label(label)
                kind = (model.types or {}).get(name) or _label(outer)[0].partition("::")[0]
                yield name, kind, start_ns - ORIGIN_NS, duration_ns


@cache
def _label(label: int) -> tuple[str, int, int, int]:
    """Its text, its outer label, and the thread and time at which its name was made."""
    import ctypes

    outer = ctypes.c_uint32()
    thread = ctypes.c_uint32()
    made_ns = ctypes.c_uint64()
    text = start().itttrace_label(label, *map(ctypes.byref, (outer, thread, made_ns)))
    return text.decode(errors="backslashreplace"), outer.value, thread.value, made_ns.value


@cache
def _model(execution: int) -> Compiled | None:
    _, _, thread, made_ns = _label(execution)
    owners = [(tid, model) for tid, begin, end, model in naming if begin <= made_ns <= end]
    for tid, model in owners:
        if tid == thread:
            return model
    return next((model for _, model in owners), None)
