"""Tasks around getting and setting `VariableState.state`, either of which may copy all of it."""

from __future__ import annotations

from types import ModuleType
from typing import Any

from . import journal, native, passive, tags
from .compiled import Compiled
from .requests import Requests
from .tasks import Arguments, Keywords, Task, followed, own, replace, traced


def annotate(openvino: ModuleType) -> None:
    replace(openvino.InferRequest, "query_state", followed, _states_handed_out)
    original = vars(native.State)["state"]
    if not passive.is_a(original.fget, type(annotate)):  # a library can be imported anew
        getter = traced(original.fget, _get)
        setter = traced(original.fset, _set)
        native.State.state = property(getter, setter, doc=original.__doc__)


class Access(Task):
    """It notes the size in accesses 1, 2, 4, 8..."""

    def __init__(self, action: str, model: Compiled) -> None:
        super().__init__(action, model.name, model=model.key)
        self.model_key = model.key
        self.count = 0
        self.next_look = 1

    def done(self, arguments: Arguments, result: Any) -> None:
        self.count += 1
        if self.count >= self.next_look:
            self.next_look = 2 * self.count
            own(self._note_size, arguments[1] if result is None else result)

    def _note_size(self, tensor: Any) -> None:
        if passive.is_a(tensor, native.Tensor):
            size_bytes = native.Tensor.get_byte_size(tensor)
            journal.write("state", model=self.model_key, size_bytes=size_bytes)


def _get(arguments: Arguments, keywords: Keywords) -> Task | None:
    return _access("get_state", arguments[0])


def _set(arguments: Arguments, keywords: Keywords) -> Task | None:
    return _access("set_state", arguments[0])


def _access(action: str, state: Any) -> Task | None:
    model: Compiled | None = tags.of(state, Compiled)
    if model is None:
        return None
    if action not in model.tasks and not journal.window_over():
        model.tasks[action] = Access(action, model)
    return model.tasks.get(action)


def _states_handed_out(arguments: Arguments, states: Any, start_ns: int) -> None:
    requests = tags.of(arguments[0], Requests)
    if requests and type(states) is list:
        for state in states:
            tags.put(state, requests.model)
