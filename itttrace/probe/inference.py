"""Tasks around every way to infer from Python.

`CompiledModel.__call__` and `infer_new_request` end in `infer`.
"""

from __future__ import annotations

import copy
import time
from types import ModuleType
from typing import Any

from . import hook, journal, shapes, watch
from .compiled import TAG, Compiled
from .errors import pass_on
from .requests import Requests
from .tasks import Arguments, Keywords, Task, attach, followed, guarded, own, traced


def annotate(openvino: ModuleType) -> None:
    model, request, queue = openvino.CompiledModel, openvino.InferRequest, openvino.AsyncInferQueue
    model.__init__ = followed(model.__init__, _model_wrapped)
    model.create_infer_request = followed(model.create_infer_request, _request_made)
    request.get_compiled_model = followed(request.get_compiled_model, _model_handed_out)
    request.infer = traced(request.infer, _infer)
    request.start_async = traced(request.start_async, _start)
    request.wait = traced(request.wait, _wait)
    request.wait_for = traced(request.wait_for, _wait)
    request.set_callback = traced(request.set_callback, _set_callback)
    queue.__init__ = followed(queue.__init__, _queue_made)
    queue.__getitem__ = followed(queue.__getitem__, _request_handed_out)
    queue.__iter__ = _tagging(queue.__iter__)
    queue.start_async = traced(queue.start_async, _enqueue)
    queue.get_idle_request_id = traced(queue.get_idle_request_id, _wait_for_slot)
    queue.wait_all = traced(queue.wait_all, _wait)
    queue.set_callback = traced(queue.set_callback, _set_callback)


class Infer(Task):
    def done(self, arguments: Arguments, result: Any) -> None:
        request = arguments[0]
        requests = request.__dict__[TAG]
        requests.over(request)
        if requests.model.calls >= requests.model.next_look:
            requests.look(request)


class Start(Task):
    def done(self, arguments: Arguments, result: Any) -> None:
        arguments[0].__dict__[TAG].note_start(self.site)


class Wait(Task):
    """`wait`, `wait_for` and `wait_all`. If they raise, it is the inference that has failed."""

    def failed(self, arguments: Arguments, error: Exception) -> None:
        if isinstance(error, RuntimeError):
            self.done(arguments, None, doubtful=True)

    def done(self, arguments: Arguments, result: Any, doubtful: bool = False) -> None:
        if result is not False:  # `wait_for` timed out
            requests = arguments[0].__dict__[TAG]
            requests.settle(arguments[0], list(requests.started), doubtful)


class WaitForSlot(Wait):
    def done(self, arguments: Arguments, result: Any, doubtful: bool = False) -> None:
        if not doubtful:
            requests = arguments[0].__dict__[TAG]
            requests.slot = result
            requests.settle(arguments[0], [result] if result in requests.started else [])


def _task(
    model: Compiled, kind: type[Task], action: str, sizes: Any = None, callback: bool = False
) -> Task | None:
    task: Task | None = model.tasks.get((kind, sizes, callback))
    if task is None and not journal.window_over():
        facts: dict[str, Any] = {"model": model.key, "callback": callback}
        if kind in (Infer, Start) and (sizes or not model.dynamic):
            dimensions = sizes or [list(shape.to_shape()) for shape in model.shapes]
            facts["shapes"] = dict(zip(model.inputs, dimensions))  # noqa: B905
        task = kind(action, model.name, **facts)
        model.tasks[kind, sizes, callback] = task
    return task


def _call(
    kind: type[Task], action: str, arguments: Arguments, keywords: Keywords, request: Any = None
) -> Task | None:
    requests = arguments[0].__dict__.get(TAG)
    if requests is None:
        return None
    model = requests.model
    sizes = None
    if request is None and requests.started:
        requests.settle(arguments[0], [0])
    if model.dynamic:
        inputs = arguments[1] if len(arguments) > 1 else keywords.get("inputs")
        sizes = shapes.of_call(model, request or arguments[0], inputs)
    if hook.layer_callbacks and watch.AVAILABLE:
        watch.start()
    model.calls += 1
    task = _task(model, kind, action, sizes, requests.callback and kind is Start)
    if model.calls == 1:
        with own():
            # The program may never wait, and give us no other chance.
            if model.dynamic and kind is Start:
                model.save_runtime((request or arguments[0]).get_compiled_model(), "compiled")
            journal.write("model", key=model.key, first_call_ns=time.monotonic_ns())
            journal.write("memory", readings=[journal.memory()])
    return task


def _infer(arguments: Arguments, keywords: Keywords) -> Task | None:
    """Nearly every call of a static model needs only its task, and is spared all else."""
    requests = arguments[0].__dict__.get(TAG)
    if requests is None:
        return None
    model = requests.model
    if (
        model.steady
        and model.calls + 1 < model.next_look
        and not requests.started
        and not hook.layer_callbacks
    ):
        model.calls += 1
        return model.steady  # type: ignore[no-any-return]
    task = _call(Infer, "infer", arguments, keywords)
    if task and model.has_events and not model.dynamic:
        model.steady = copy.copy(task)
        model.steady.followed = False
    return task


def _start(arguments: Arguments, keywords: Keywords) -> Task | None:
    return _call(Start, "submit", arguments, keywords)


def _enqueue(arguments: Arguments, keywords: Keywords) -> Task | None:
    """`start_async` blocks while the queue is full.

    Waiting first keeps that out of the inference's queue time.
    """
    queue = arguments[0]
    if TAG not in queue.__dict__:
        return None
    try:
        slot = queue.get_idle_request_id()
    except Exception as error:  # an earlier callback's, which `start_async` will raise as well
        pass_on(error)
        return None
    request = queue[slot] if queue.__dict__[TAG].model.dynamic else queue
    return _call(Start, "submit", arguments, keywords, request)


def _wait(arguments: Arguments, keywords: Keywords) -> Task | None:
    requests = arguments[0].__dict__.get(TAG)
    return _task(requests.model, Wait, "wait") if requests else None


def _wait_for_slot(arguments: Arguments, keywords: Keywords) -> Task | None:
    requests = arguments[0].__dict__.get(TAG)
    return _task(requests.model, WaitForSlot, "wait") if requests else None


def _set_callback(arguments: Arguments, keywords: Keywords) -> Task | None:
    requests = arguments[0].__dict__.get(TAG)
    function = arguments[1] if len(arguments) > 1 else keywords.get("callback")
    if requests is None or not callable(function):
        return None
    model = requests.model
    callback = traced(function, lambda *_: _task(model, Task, "callback"))
    requests.callback = True
    task = Task("own")
    if len(arguments) > 1:
        task.arguments = (arguments[0], callback, *arguments[2:])
    else:
        keywords["callback"] = callback
    return task


def _adopt(owner: Any, compiled: Any, start_ns: int) -> None:
    if model := getattr(compiled, TAG, None):
        Requests(model).attend(owner)
        model.requests += 1
        if model.requests == 1:
            attach()
            model.claim_names(start_ns)


def _request_made(arguments: Arguments, request: Any, start_ns: int) -> None:
    _adopt(request, arguments[0], start_ns)


def _queue_made(arguments: Arguments, _: None, start_ns: int) -> None:
    compiled = next((given for given in arguments[1:] if hasattr(given, TAG)), None)
    _adopt(arguments[0], compiled, start_ns)


def _request_handed_out(arguments: Arguments, request: Any, start_ns: int = 0) -> None:
    """A queue makes a new Python object each time that it is asked for one of its requests."""
    if requests := arguments[0].__dict__.get(TAG):
        Requests(requests.model).attend(request)


def _tagging(iterate: Any) -> Any:
    def __iter__(queue: Any) -> Any:
        for request in iterate(queue):
            guarded(_request_handed_out, (queue,), request)
            yield request

    return __iter__


def _model_wrapped(arguments: Arguments, _: None, start_ns: int) -> None:
    if model := getattr(arguments[1], TAG, None):
        setattr(arguments[0], TAG, model)


def _model_handed_out(arguments: Arguments, compiled: Any, start_ns: int) -> None:
    if requests := arguments[0].__dict__.get(TAG):
        setattr(compiled, TAG, requests.model)
