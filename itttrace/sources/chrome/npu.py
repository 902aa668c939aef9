"""The profile of one inference on an NPU, as NPU_PRINT_PROFILING=JSON writes it.

Its "processes" are the clusters of engines, and one more that repeats their tasks as layers. A
layer lasts from the start of its first task to the end of its last.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from itttrace import units
from itttrace.errors import Error
from itttrace.sources.chrome.reader import read_events
from itttrace.trace import Run, Trace
from itttrace.trace.devices import NO_HOST, DeviceTrack, Starts, Work
from itttrace.trace.facts import LayerCounter, Model
from itttrace.trace.spans import SpanTable, Thread

SOURCE = "NPU profile"
DEVICE = "NPU"
LAYER = "Layer"
CATEGORIES = {LAYER, "DPU", "SW", "Shave", "UPA", "DMA", "M2I", "NONE"}
PROCESS = re.compile(r"Layers|Cluster \(\d+\)")
LAYER_TYPE = "Layer type"
ENGINE_TIME = " time:"  # ends an argument for each kind of engine that a layer used
TASK_TYPE = re.compile(r"\?t_([^/]+)")  # as in "conv1?t_Convolution/cluster_0"
NO_ENGINE = ""


class _Span(NamedTuple):
    engine: str
    work: Work
    kernel: str
    start_ns: int
    end_ns: int


def read_profile(path: Path, model: str, notices: list[str]) -> list[DeviceTrack]:
    """The layers and then each engine, timed from the first task. `model` is a Model.key."""
    events = read_events(path)
    if not is_profile(events):
        raise Error(f"{path} is no profile of an NPU: it has other events than layers and engines")
    spans = _spans(events)
    notices += [f"{path.name}: {notice}" for notice in events.notices]
    return _tracks(spans, model)


def is_profile(events: Trace) -> bool:
    categories = {label.domain for label in events.labels}
    if not categories or not categories <= CATEGORIES:
        return False
    return any(map(PROCESS.fullmatch, events.processes.values()))


def as_device_trace(events: Trace) -> Trace:
    """One without host threads, and with a model that is named after the file."""
    path = events.run.path
    name = path.name.partition(".")[0] or path.name
    spans = _spans(events)
    trace = Trace(Run(path, SOURCE, duration_ns=events.run.duration_ns), notices=events.notices)
    trace.device_tracks = _tracks(spans, name)
    trace.metadata = events.metadata
    counters = _counters(spans)
    trace.facts.models[name] = Model(
        name,
        name,
        device=DEVICE,
        execution_devices=(DEVICE,),
        counters=counters,
        counted=1,
        is_profile=True,
    )
    if not counters:
        trace.notices.append("The profile has the engines' tasks, but no layers.")
    return trace


def _spans(events: Trace) -> list[_Span]:
    if untimed := events.source.flaws().open_spans:
        events.notices.append(f"Left out: {units.plural(untimed, 'event')} without a duration.")
    return list(_timed_spans(events))


def _timed_spans(events: Trace) -> Iterator[_Span]:
    arguments = _layer_arguments(events)
    for chunk in events.spans():
        spans = chunk[~chunk.truncated]
        columns = (spans.label.tolist(), spans.start.tolist(), spans.end.tolist())
        for number, start_ns, end_ns in zip(*columns, strict=True):
            label = events.labels[number]
            if label.domain == LAYER:
                own = arguments.get((spans.thread, start_ns), {})
                work = Work(label.name, own.get(LAYER_TYPE, ""))
                yield _Span(NO_ENGINE, work, _engine_kinds(own), start_ns, end_ns)
            else:
                engine = _engine(events, spans.thread, label.domain)
                yield _Span(engine, _task(label.name), "", start_ns, end_ns)


def _layer_arguments(events: Trace) -> dict[tuple[Thread, int], dict[str, str]]:
    """By thread and start: layers that overlap are written to different threads."""
    found: dict[tuple[Thread, int], dict[str, str]] = defaultdict(dict)
    for item in events.metadata():
        if item.domain == LAYER:
            found[(item.pid, item.tid), item.time_ns][item.key] = str(item.value)
    return found


def _engine_kinds(arguments: dict[str, str]) -> str:
    return "+".join(key.removesuffix(ENGINE_TIME) for key in arguments if key.endswith(ENGINE_TIME))


def _engine(events: Trace, thread: Thread, category: str) -> str:
    """Threads of one name are lanes for overlapping tasks, and say nothing of the hardware."""
    pid, _ = thread
    names = (events.processes.get(pid, ""), events.threads.get(thread) or category)
    return " ".join(dict.fromkeys(filter(None, names)))


def _task(name: str) -> Work:
    typed = TASK_TYPE.search(name)
    return Work(name, typed.group(1) if typed else "")


def _tracks(spans: list[_Span], model: str) -> list[DeviceTrack]:
    by_engine: dict[str, list[_Span]] = {NO_ENGINE: []}
    for span in spans:
        by_engine.setdefault(span.engine, []).append(span)
    return [_track(own, model, engine) for engine, own in by_engine.items() if own]


def _track(spans: list[_Span], model: str, engine: str) -> DeviceTrack:
    numbers: dict[Work, int] = {}
    labels = [numbers.setdefault(span.work, len(numbers)) for span in spans]
    pid, tid = NO_HOST
    table = SpanTable(
        pid=[pid] * len(spans),
        tid=[tid] * len(spans),
        label=labels,
        start=[span.start_ns for span in spans],
        end=[span.end_ns for span in spans],
    )
    chunks = partial(table.chunks, None)
    return DeviceTrack(DEVICE, model, Starts.MEASURED, list(numbers), chunks, engine)


def _counters(spans: list[_Span]) -> list[LayerCounter]:
    """In the order of their starts."""
    layers = [span for span in spans if span.engine == NO_ENGINE]
    firsts: dict[str, _Span] = {}
    times: Counter[str] = Counter()
    for layer in sorted(layers, key=lambda span: span.start_ns):
        firsts.setdefault(layer.work.name, layer)
        times[layer.work.name] += layer.end_ns - layer.start_ns
    return [
        LayerCounter(name, first.work.type, first.kernel, times[name])
        for name, first in firsts.items()
    ]
