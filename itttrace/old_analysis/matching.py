"""Which call caused which execution. ITT does not say, so it follows from threads, names and order."""

from __future__ import annotations

import heapq
from collections import defaultdict, deque

import numpy as np
import pandas as pd

from itttrace import vocabulary
from itttrace.old_analysis.intervals import enclosing
from itttrace.trace import Trace
from itttrace.trace.spans import Ints

NO_CALL = -1  # the program made it without the Python API
AMBIGUOUS = -2  # calls of several models were waiting, and nothing tells them apart
NEVER = 2**62

Engine = tuple[int, str]  # a process, and the name of an execution task in it


def match(trace: Trace, calls: pd.DataFrame, executions: pd.DataFrame) -> tuple[Ints, dict[Engine, str]]:
    """For each execution the position of its call, and the key of the model behind each engine that has one."""
    owners = {engine: o.model for engine, o in trace.facts.engines.items() if o.model and _telling(engine)}
    # A synchronous call usually runs on the caller's thread.
    synchronous = np.flatnonzero(calls["action"] == "infer")
    inside = enclosing(executions, calls.iloc[synchronous])
    found = np.append(synchronous, NO_CALL)[inside]
    inline = executions[inside >= 0].assign(key=calls["key"].array[found[inside >= 0]])
    for pid, name, key in inline[["pid", "name", "key"]].drop_duplicates().itertuples(index=False):
        if _telling((pid, name)):
            owners[pid, name] = key
    waiting = np.setdiff1d(np.flatnonzero(~calls["refused"] | (calls["action"] == "infer")), found)
    rest = np.flatnonzero(inside < 0)
    for _ in range(2 if len(waiting) and len(rest) else 0):  # again, if the first round has taught us an owner
        known = len(owners)
        found[rest] = _in_turn(trace, calls.iloc[waiting], waiting, executions.iloc[rest], owners)
        if len(owners) == known:
            break
    _by_inference_id(trace, calls, executions, found)
    return found, owners


def _telling(engine: Engine) -> bool:
    return vocabulary.has_true_names(engine[1])


def _in_turn(
    trace: Trace, calls: pd.DataFrame, positions: Ints, executions: pd.DataFrame, owners: dict[Engine, str]
) -> list[int]:
    """A model's executor serves calls in order. Of the calls that could have caused an execution, it goes to the one
    that had to be over first, unless an older asynchronous call waits and a later execution can serve the first."""
    deadlines = np.where(calls["latency_ns"] > 0, calls["end"] + calls["latency_ns"], NEVER)
    deadlines = np.where(calls["action"] == "infer", calls["end"], deadlines)
    arrivals = list(
        zip(
            calls["start"].tolist(),
            calls["pid"].tolist(),
            calls["key"],
            deadlines.tolist(),
            positions.tolist(),
            strict=True,
        )
    )
    # Under HETERO, a call passes through each of its model's engines; anywhere else, through one of them.
    split = {key for key, model in trace.facts.models.items() if model.device.startswith("HETERO")}
    arrived: dict[tuple[int, str], list[tuple[int, int]]] = defaultdict(list)
    queues: dict[tuple[int, str, str], _Queue] = {}
    models: dict[int, set[str]] = defaultdict(set)

    def queue(pid: int, key: str, name: str) -> _Queue:
        lane = pid, key, name if key in split else ""
        return queues.get(lane) or queues.setdefault(lane, _Queue(arrived[pid, key]))

    found, upcoming = [], 0
    engines = executions[::-1].groupby(["pid", "name"], observed=True)["end"]
    soonest = engines.cummin().groupby(engines.ngroup()).shift(fill_value=NEVER)  # that any later execution ends
    columns = [*(executions[name].tolist() for name in ("pid", "name", "start", "end", "truncated")), soonest[::-1]]
    for pid, name, start, end, truncated, later_end in zip(*columns, strict=True):
        while upcoming < len(arrivals) and arrivals[upcoming][0] <= start:
            _, caller, key, deadline, position = arrivals[upcoming]
            arrived[caller, key].append((deadline, position))
            models[caller].add(key)
            upcoming += 1
        keys = [owners[pid, name]] if (pid, name) in owners else models[pid]
        candidates = [key for key in keys if queue(pid, key, name).has_call(start, start if truncated else end)]
        if len(candidates) == 1:
            # Where HETERO's parts all have one name, there is no telling which is a call's last.
            keep = candidates[0] in split and not _telling((pid, name))
            found.append(queue(pid, candidates[0], name).take(later_end, keep))
            if _telling((pid, name)):
                owners[pid, name] = candidates[0]
        elif candidates:
            found.append(AMBIGUOUS)
        else:
            found.append(NO_CALL)
    return found


def _by_inference_id(trace: Trace, calls: pd.DataFrame, executions: pd.DataFrame, found: Ints) -> None:
    """Two streams may begin their work out of turn. OpenVINO's own numbering, where it was recorded, has the order."""
    rows = np.flatnonzero((found >= 0) & np.append(calls["action"] == "submit", False)[found.clip(-1)])
    marks = (item for item in trace.metadata() if item.key == vocabulary.INFERENCE_ID) if len(rows) else ()
    numbers = [(item.pid, item.tid, item.time_ns, item.value) for item in marks if isinstance(item.value, int)]
    if not numbers:
        return
    ids = pd.DataFrame(numbers, columns=["pid", "tid", "start", "id"]).sort_values("start")
    runs = pd.merge_asof(executions.iloc[rows], ids, on="start", by=["pid", "tid"]).assign(row=rows)
    for _, own in runs.groupby(["pid", "name"], observed=True):
        ordered, in_turn = own.sort_values("id"), np.sort(found[own["row"]])
        if own["id"].notna().all() and (calls["start"].to_numpy()[in_turn] <= ordered["start"].to_numpy()).all():
            found[ordered["row"]] = in_turn


class _Queue:
    """The calls that one engine has yet to serve."""

    def __init__(self, arrivals: list[tuple[int, int]]) -> None:
        self.arrivals, self.seen = arrivals, 0
        self.heap: list[tuple[int, int]] = []
        self.undated: deque[int] = deque()
        self.too_short: list[tuple[int, int]] = []

    def has_call(self, start: int, end: int) -> bool:
        """Whether a call lasts as long as an execution from `start` to `end`. If so, `take` gives it."""
        for call in self.too_short + self.arrivals[self.seen :]:
            if call[0] == NEVER:
                self.undated.append(call[1])
            elif call[0] >= start:
                heapq.heappush(self.heap, call)
        self.seen, self.too_short = len(self.arrivals), []
        while self.heap and self.heap[0][0] < end:
            self.too_short.append(heapq.heappop(self.heap))
        return bool(self.heap or self.undated)

    def take(self, later_end: int, keep: bool) -> int:
        if self.undated and (not self.heap or (self.undated[0] < self.heap[0][1] and later_end <= self.heap[0][0])):
            return self.undated[0] if keep else self.undated.popleft()
        return (self.heap[0] if keep else heapq.heappop(self.heap))[1]
