"""The probe's facts files, which are the same under every collector. docs/format.md lists the facts."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from itttrace import layout, units, vocabulary
from itttrace.errors import Error
from itttrace.sources import runtime_graph, samples
from itttrace.sources.text import sound_json
from itttrace.trace import Trace
from itttrace.trace.facts import Engine, EngineOrigin, LayerCounter, Model, Outcome, Site
from itttrace.trace.spans import Label

Births = Mapping[tuple[int, str], tuple[int, int]]  # (pid, name): the thread and the time at which it was made


def attach(trace: Trace, folders: Sequence[Path]) -> None:
    """For another collector's trace: each "attach" task names a facts file, and ties its clock to the trace's."""
    wanted, reader = trace.select(lambda label: bool(_file_named_by(label))), _Reader(trace)
    for spans in trace.spans(wanted) if wanted.any() else ():
        for label, middle_ns in zip(spans.label, (spans.start + spans.end) // 2, strict=True):
            name = _file_named_by(trace.labels[label])
            if path := next((path for folder in folders if (path := _inside(folder, name))), None):
                reader.read(path, spans.pid, int(middle_ns))
            else:
                trace.notices.append(
                    f"The facts file {name} is missing, so process {spans.pid} has no shapes or graphs. "
                    "Copy it into a folder `facts` inside the result."
                )
    reader.finish({})


def attach_all(trace: Trace, folder: Path, origin_ns: int, births: Births) -> None:
    """For a trace on the probe's own clock."""
    trace.facts.clock_origin_ns = origin_ns
    reader, files = _Reader(trace), sorted(folder.glob("*.jsonl"))
    for path in files:
        reader.read(path)
    reader.finish(births)
    named = set(filter(None, map(_file_named_by, trace.labels)))
    for name in sorted(named ^ {path.name for path in files}):
        lacking = f"The facts file {name} is" if name in named else f"The events that go with {name} are"
        trace.notices.append(f"{lacking} missing from the result.")
    if (folder / layout.NO_ITTAPI).exists():
        trace.notices.append(layout.NO_ITTAPI_NOTICE)


class _Reader:
    """Each kind of fact has a method of its name here."""

    def __init__(self, trace: Trace) -> None:
        self.trace, self.facts = trace, trace.facts
        self.windows: list[tuple[int, int, int, str]] = []
        self.reads: dict[str, tuple[int, str]] = {}  # by site: the process, and OpenVINO's name for the ov.Model
        self.compiled_from: dict[tuple[int, str], str] = {}

    def read(self, path: Path, pid: int | None = None, attached_ns: int | None = None) -> None:
        self.folder, self.pid, self.known_pid, self.attached_ns = path.parent, pid or 0, pid, attached_ns
        self.readings: list[tuple[int, int, int]] = []
        damaged = 0
        for line in _lines(path):
            try:
                fields = json.loads(sound_json(line.decode()))
                getattr(self, f"on_{fields.pop('fact')}")(**fields)
            except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
                damaged += 1
        if damaged:
            self.trace.notices.append(f"{path.name} has {units.plural(damaged, 'damaged line')}; the rest was read.")
        if self.readings:
            samples.add_readings(self.trace, self.pid, self.readings)

    def finish(self, births: Births) -> None:
        for (pid, name), (thread, made_ns) in births.items():
            # AUTO makes the name on a thread of its own, so another thread's window will do if it is the only one.
            owners = [(tid, key) for tid, start_ns, end_ns, key in self.windows if start_ns <= made_ns <= end_ns]
            keys = {key for tid, key in owners if tid == thread} or {
                key for _, key in owners if self.facts.models.get(key, Model("", "")).pid == pid
            }
            self.facts.engines[Engine(pid, name)] = EngineOrigin(made_ns, keys.pop() if len(keys) == 1 else "")
        for site, source in self.reads.items():
            self.facts.sites[site] = replace(self.facts.sites[site], model=self.compiled_from.get(source, ""))

    def time(self, monotonic_ns: int) -> int:
        time_ns = int(monotonic_ns) - self.facts.clock_origin_ns  # type: ignore[operator]
        if abs(time_ns) >= 2**62:
            raise OverflowError
        return time_ns

    def model(self, key: str) -> Model:
        return self.facts.models.setdefault(str(key), Model(str(key), "", self.pid))

    def on_process(self, pid: int, time_ns: int, python: str, openvino: str) -> None:
        self.pid = self.known_pid or int(pid)
        if self.facts.clock_origin_ns is None and self.attached_ns is not None:
            self.facts.clock_origin_ns = int(time_ns) - self.attached_ns
        self.trace.run.versions.setdefault("python", str(python))
        self.trace.run.versions.setdefault("openvino", str(openvino))

    def on_imports(self, time_ns: int) -> None:
        self.facts.imports_end_ns.setdefault(self.pid, self.time(time_ns))

    def on_read(self, site: str, name: str, source: str) -> None:
        self.facts.sites[site] = Site(name=str(name))
        self.reads[site] = self.pid, str(source)

    def on_site(
        self, site: str, model: str = "", shapes: Any = None, callback: bool = False, token_steps: int | None = None
    ) -> None:
        sizes = None if shapes is None else {name: tuple(map(int, shape)) for name, shape in shapes.items()}
        self.facts.sites[site] = Site(str(model), sizes, bool(callback), token_steps=token_steps and int(token_steps))

    def on_model(self, key: str, **fields: Any) -> None:
        """A model's facts come in several lines, each as soon as it is known."""
        model = self.model(key)
        self.facts.sites[model.key] = Site(model.key)
        model.name = str(fields.get("name", model.name))
        model.device = str(fields.get("device", model.device))
        model.cache_hit = fields["cache_hit"] in (True,) if fields.get("cache_hit") is not None else model.cache_hit
        model.execution_devices = tuple(map(str, fields.get("execution_devices", model.execution_devices)))
        for name in ("settings", "inputs", "placement"):
            getattr(model, name).update({key: str(value) for key, value in fields.get(name, {}).items()})
        if fields.get("source"):
            self.compiled_from.setdefault((self.pid, str(fields["source"])), model.key)
        if "first_call_ns" in fields:
            model.first_call_ns = self.time(fields["first_call_ns"])
        if "graph" in fields:
            model.graph = self.file(fields["graph"])
        if "runtime" in fields and (path := self.file(fields["runtime"])):
            try:
                model.runtime = runtime_graph.read(path)
            except Error:
                self.trace.notices.append(f"{path.name} is damaged, so the layers of {model.name} may lack types.")

    def on_naming(self, model: str, window: list[int]) -> None:
        tid, start_ns, end_ns = window
        self.windows.append((int(tid), self.time(start_ns), self.time(end_ns), str(model)))

    def on_outcome(self, site: str, time_ns: int, error: str = "", latency_ns: int | None = None) -> None:
        self.facts.outcomes.append(Outcome(str(site), self.time(time_ns), str(error), latency_ns and int(latency_ns)))

    def on_counters(self, model: str, calls: int, layers: list[list[Any]]) -> None:
        """The counters are running means, so the latest reading says all but what the first inference took."""
        firsts = {counter.name: counter.first_ns for counter in self.model(model).counters}
        self.model(model).counted = int(calls)
        self.model(model).counters = [
            LayerCounter(str(name), str(kind), str(kernel), int(ns), int(ns) if calls == 1 else firsts.get(name))
            for name, kind, kernel, ns in layers
        ]

    def on_memory(self, readings: list[list[int] | None]) -> None:
        self.readings += [(self.time(ns), int(whole), int(private)) for ns, whole, private in filter(None, readings)]

    def on_fault(self, error: str) -> None:
        self.trace.notices.append(f"The probe could not record everything in process {self.pid}: {error}")

    def file(self, name: str) -> Path | None:
        if not (path := _inside(self.folder, name)):
            self.trace.notices.append(f"The graph {name} is missing from the result.")
        return path


def _file_named_by(label: Label) -> str:
    action, _, token = label.name.partition(" #")
    return f"{token}.jsonl" if (label.domain, action) == (vocabulary.PROBE_DOMAIN, vocabulary.ATTACH) else ""


def _inside(folder: Path, name: str) -> Path | None:
    """A name in a trace must not lead out of its folder."""
    return folder / name if Path(name).name == name and len(name) < 200 and (folder / name).is_file() else None


def _lines(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from filter(bytes.strip, file)
