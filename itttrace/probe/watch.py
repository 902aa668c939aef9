"""itttrace.on_layer: hands the layers that have just run from the collector to the user's code."""

from __future__ import annotations

import functools
import os
import struct
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from . import hook
from .compiled import Compiled, naming
from .errors import pass_on

COLLECTOR = os.environ.get("INTEL_LIBITTNOTIFY64", "")
LAYERS = os.environ.get("ITTTRACE_DETAIL") != "stages"
BUILT_IN = os.path.basename(COLLECTOR).startswith("libitttrace")
AVAILABLE = LAYERS and BUILT_IN and "ITTTRACE_EVENTS" in os.environ
ORIGIN_NS = int(os.environ.get("ITTTRACE_ORIGIN_NS", 0))
WATCHED = struct.Struct("IIQQ")  # native/watch.h: execution's label, layer's label, start, duration
ROOM = 4096

Layer = tuple[str, str, "int | None", int]

_lock = threading.Lock()
_failed: list[Callable[..., object]] = []


@functools.cache
def start() -> Any:
    """Have the collector keep finished layers from now on."""
    import ctypes

    library = ctypes.CDLL(COLLECTOR)
    library.itttrace_take.argtypes = ctypes.c_void_p, ctypes.c_size_t
    library.itttrace_label.restype = ctypes.c_char_p
    library.itttrace_watch()
    return library


def learn_types(compiled: Compiled, model: Any) -> None:
    """Many layers call themselves just "Node" in their events."""
    nodes = model.get_runtime_model().get_ops()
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
                pass_on(error)
                if callback not in _failed:
                    _failed.append(callback)
                    name = getattr(callback, "__name__", "callback")
                    say(
                        f"on_layer: {name} raised {error!r}; "
                        "the program goes on, and further errors are not shown"
                    )


@functools.cache
def say(message: str) -> None:
    print(f"itttrace: {message}", file=sys.stderr)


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


@functools.cache
def _label(label: int) -> tuple[str, int, int, int]:
    """Its text, its outer label, and the thread and time at which its name was made."""
    import ctypes

    outer = ctypes.c_uint32()
    thread = ctypes.c_uint32()
    made_ns = ctypes.c_uint64()
    text = start().itttrace_label(label, *map(ctypes.byref, (outer, thread, made_ns)))
    return text.decode(errors="backslashreplace"), outer.value, thread.value, made_ns.value


@functools.cache
def _model(execution: int) -> Compiled | None:
    _, _, thread, made_ns = _label(execution)
    owners = [(tid, model) for tid, begin, end, model in naming if begin <= made_ns <= end]
    for tid, model in owners:
        if tid == thread:
            return model
    return next((model for _, model in owners), None)
