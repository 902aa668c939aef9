"""What the probe keeps of a request or a queue of them, and notes once a call is over."""

from __future__ import annotations

import atexit
import time
import weakref
from typing import Any

from . import counters, hook, journal, watch
from .compiled import TAG, Compiled
from .errors import pass_on
from .tasks import attach, describe, own

# OpenVINO's objects that we must look at before they go.
_unsettled: weakref.WeakSet[Any] = weakref.WeakSet()


class Requests:
    """Travels on an InferRequest or an AsyncInferQueue.

    That is `owner`, which is passed in so as not to be kept alive.
    """

    def __init__(self, model: Compiled) -> None:
        self.model = model
        self.callback = False
        self.slot = 0  # in a queue, the request that the next start takes
        # By slot: the site and time of a start that is not yet settled.
        self.started: dict[int, tuple[str, int]] = {}
        self.counted = True  # nothing has run since the counters were read

    def attend(self, owner: Any) -> None:
        setattr(owner, TAG, self)
        if not self.model.has_events:
            _unsettled.add(owner)
            type(owner).__del__ = _last_look

    def settle(self, owner: Any, slots: list[int], doubtful: bool = False) -> None:
        """These asynchronous calls are over. Without events, only the request has their times."""
        for slot in slots:
            site, time_ns = self.started.pop(slot, ("", 0))
            if not site or (self.model.has_events and not doubtful and not hook.layer_callbacks):
                continue
            request = _request(owner, slot)
            if doubtful:
                try:
                    type(request).wait.__wrapped__(request)
                except Exception as error:
                    pass_on(error)
                    journal.write("outcome", site=site, time_ns=time_ns, error=describe(error))
                    continue
            if not self.model.has_events and request.latency > 0 and not journal.window_over():
                attach()
                latency_ns = round(request.latency * 1e6)
                journal.write("outcome", site=site, time_ns=time_ns, latency_ns=latency_ns)
            self.over(owner, slot)
        if slots and self.model.calls >= self.model.next_look:
            self.look(owner, slots[0])

    def over(self, owner: Any, slot: int = 0) -> None:
        """An inference has ended."""
        self.counted = False
        if hook.layer_callbacks:
            with own():
                watch.deliver(self.layers(_request(owner, slot)))

    def layers(self, request: Any) -> list[Any]:
        if watch.AVAILABLE and self.model.has_events:
            if self.model.types is None:
                watch.learn_types(self.model, request.get_compiled_model())
            return watch.finished()
        if self.model.settings.get(counters.SETTING) != "YES":
            if watch.LAYERS:
                remedy = "register it before compiling, and add --perf-counters"
            else:
                remedy = "use --detail layers"
            watch.say(f"on_layer has no layer times here: {remedy}")
            return []
        watch.say(
            "on_layer has only the performance counters here: "
            "durations are running means, and starts are None"
        )
        return [(name, kind, None, mean_ns) for name, kind, _, mean_ns in counters.read([request])]

    def look(self, owner: Any, slot: int = 0) -> None:
        """After calls 1, 2, 4, 8...: ever more rarely, yet a kill leaves recent figures."""
        model = self.model
        reading = journal.memory()
        with own():
            try:
                attach()
                journal.write("memory", readings=[reading])
                model.revisit(_request(owner, slot).get_compiled_model())
                self.count(owner)
            finally:
                model.next_look = 2 * model.calls

    def count(self, owner: Any) -> None:
        if not self.counted and counters.kept(self.model):
            self.counted = True
            if layers := counters.read(owner if _is_queue(owner) else [owner]):
                model = self.model
                journal.write("counters", model=model.key, calls=model.calls, layers=layers)

    def note_start(self, site: str) -> None:
        self.started[self.slot] = site, time.monotonic_ns()


def _is_queue(owner: Any) -> bool:
    return hasattr(owner, "wait_all")


def _request(owner: Any, slot: int) -> Any:
    return owner[slot] if _is_queue(owner) else owner


def _last_look(owner: Any) -> None:
    try:
        requests = owner.__dict__[TAG]
        if requests.started or not requests.counted:
            with own():
                requests.settle(owner, list(requests.started))
                requests.count(owner)
    except Exception:  # not one of ours, or the interpreter is being torn down
        pass


@atexit.register
def _at_exit() -> None:
    for owner in list(_unsettled):
        _last_look(owner)
    if hook.layer_callbacks and watch.AVAILABLE:
        with own():
            watch.deliver(watch.finished())
