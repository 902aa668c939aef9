"""Small traces built by hand, with the events that OpenVINO and the probe would emit."""

from functools import partial
from pathlib import Path

import numpy as np

from itttrace import vocabulary
from itttrace.analysis import Analysis
from itttrace.result import Result
from itttrace.trace import OWN_RESULT, Metadata, Run, Trace
from itttrace.trace.devices import DeviceTrack, Starts, Work
from itttrace.trace.facts import Engine, EngineOrigin, Facts, Model, Outcome, Site
from itttrace.trace.python_stacks import NO_CALLER, Origin, PythonFrame, PythonStacks, Stretches
from itttrace.trace.scheduling import Scheduling
from itttrace.trace.spans import Label, SpanTable

PID = MAIN = 1
WORKER, OTHER_WORKER = 2, 3
CPU_EXECUTIONS = "ov::phases::cpu::inference"
GPU_EXECUTIONS = "ov::phases::gpu::inference"


def engine_name(number):
    return f"SyncInferenceCPU::infer::Model{number}"


def python_frame(text):
    """ "nms:16" is the user's, in video.py, and "numpy.hstack:3" a library's.

    "probe" stands for a traced call, "probe-module" for the loading of the probe, "probe-hook" for
    other code of it, and "import" for a frame of Python's importer.
    """
    if text == "probe":
        return PythonFrame("wrapper", "tasks.py", 1, "itttrace.probe.tasks", Origin.PROBE)
    if text == "probe-hook":
        return PythonFrame("find_spec", "hook.py", 1, "itttrace.probe.hook", Origin.PROBE)
    if text == "probe-module":
        return PythonFrame("<module>", "stages.py", 1, "itttrace.probe.stages", Origin.PROBE)
    if text == "import":
        return PythonFrame("_find_and_load", "<frozen>", 1, "importlib", Origin.IMPORT)
    name, line = text.split(":")
    module, _, function = name.rpartition(".")
    if module:
        return PythonFrame(function, f"/lib/{module}.py", int(line), module, Origin.LIBRARY)
    return PythonFrame(function, "/app/video.py", int(line), "__main__", Origin.USER)


class Built:
    """Times are nanoseconds. A model's key is its name."""

    def __init__(self):
        self.pid = PID  # of the models and spans that are added from now on
        self.facts = Facts()
        self.paused = []
        self.device_tracks = []
        self.scheduling = Scheduling()
        self._labels = {}
        self._spans = []
        self._metadata = []
        self.stack_rate_hz = 100
        self._frames = {}
        self._stretches = {}

    def model(self, name, engines=(), **facts):
        """`engines` are the numbers of the ModelN whose names the probe saw being made for it."""
        self.facts.models[name] = Model(name, facts.pop("called", name), self.pid, **facts)
        for number in engines:
            self.facts.engines[Engine(self.pid, engine_name(number))] = EngineOrigin(0, name)

    def span(self, label, start, end, tid=MAIN, truncated=False):
        number = self._labels.setdefault(label, len(self._labels))
        self._spans.append((self.pid, tid, number, start, end, truncated))

    def task(self, action, model, start, end, tid=MAIN, truncated=False, **facts):
        """One of the probe's. Gives its site."""
        site = f"s.{len(self.facts.sites)}"
        self.facts.sites[site] = Site(model, **facts)
        label = Label(vocabulary.PROBE_DOMAIN, f"{action} {model} #{site}")
        self.span(label, start, end, tid, truncated)
        return site

    def outcome(self, site, time_ns, **facts):
        self.facts.outcomes.append(Outcome(site, time_ns, **facts))

    def execution(self, number, start, end, tid=WORKER, inference_id=None, truncated=False):
        self.span(Label(CPU_EXECUTIONS, engine_name(number)), start, end, tid, truncated)
        if inference_id is not None:
            domain = vocabulary.PIPELINE[0]
            mark = Metadata(self.pid, tid, start, domain, vocabulary.INFERENCE_ID, inference_id)
            self._metadata.append(mark)

    def phase(self, name, start, end):
        """One of OpenVINO's own, such as "Compile model"."""
        self.span(Label("ov::phases", name), start, end)

    def layer(self, name, start, end, kind="Convolution", tid=MAIN):
        self.span(Label(vocabulary.LAYER_DOMAIN, name, outer=f"{kind}::execute"), start, end, tid)

    def call(self, model, start, end, engine=1, **facts):
        """A synchronous call that runs on its caller's thread."""
        self.execution(engine, start + 1, end - 1, MAIN)
        return self.task("infer", model, start, end, **facts)

    def device_call(self, model, start, enqueued, end):
        """A synchronous call on a GPU, which waits from `enqueued` on."""
        self.span(Label(GPU_EXECUTIONS, f"SyncInferenceGPU::infer::{model}"), start, end)
        self.span(Label(GPU_EXECUTIONS, "SyncInferenceGPU::wait"), enqueued, end)
        return self.task("infer", model, start - 1, end + 1)

    def device_track(self, model, layers, starts=Starts.MEASURED):
        """`layers` has the name, start and end of each run."""
        names, start, end = zip(*layers, strict=True)
        distinct = list(dict.fromkeys(names))
        labels = [distinct.index(name) for name in names]
        table = SpanTable([self.pid] * len(names), [MAIN] * len(names), labels, start, end)
        work = [Work(name, "Convolution") for name in distinct]
        track = DeviceTrack("GPU.0", model, starts, work, partial(table.chunks, None))
        self.device_tracks.append(track)

    def stack(self, text, start, end, tid=MAIN):
        """A stretch of samples, root first: "<module>:9 nms:16". See `python_frame`."""
        row = NO_CALLER
        for word in text.split():
            frame = python_frame(word)._replace(caller=row)
            row = self._frames.setdefault(frame, len(self._frames))
        self._stretches.setdefault((self.pid, tid), []).append((start, end, row))

    def python_stacks(self):
        if not self._stretches:
            return PythonStacks()
        threads = {}
        for thread, stretches in self._stretches.items():
            start, end, frame = np.array(sorted(stretches), np.int64).T
            threads[thread] = Stretches(frame, start, end)
        return PythonStacks(list(self._frames), threads, rate_hz=self.stack_rate_hz)

    def trace(self):
        threads = {(pid, tid): "" for pid, tid, *_ in self._spans}
        return Trace(
            Run(Path("built"), OWN_RESULT, pid=PID, span_count=len(self._spans)),
            labels=list(self._labels),
            source=SpanTable(*zip(*self._spans, strict=True)),
            threads=threads,
            paused=self.paused,
            device_tracks=self.device_tracks,
            metadata=lambda: iter(self._metadata),
            facts=self.facts,
            scheduling=self.scheduling,
            python_stacks=self.python_stacks(),
        )

    def analysis(self):
        return Analysis(self.trace())

    def result(self):
        return Result(self.trace())
