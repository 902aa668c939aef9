"""A model file as a source: by itself, or as the graph for a run that recorded none."""

from __future__ import annotations

import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path

from itttrace.errors import Error
from itttrace.graph import editing, model_files, shapes
from itttrace.graph.propagation import propagate
from itttrace.probe import snapshot
from itttrace.sources import runtime_graph
from itttrace.trace import Run, Trace
from itttrace.trace.facts import Model, RuntimeLayer
from itttrace.vocabulary import LAYER_DOMAIN

PAGED = "PagedAttentionExtension_#"
SERIAL = re.compile(r"_(\d+)")  # OpenVINO numbers the nodes that it makes, through the life of the process


def read(path: Path, shape: str | None, device: str | None = None) -> Trace:
    """A trace of nothing but the model; compiled, though not run, if there is a `device`."""
    graph = model_files.load(path)
    model = Model("file", path.stem, graph=path, shapes=shapes.resolve(graph, shape))
    if device is None:
        propagate(graph, model.shapes or {})
    else:
        model_files.check_device(device)
        _compile(model, editing.reshaped(graph, model.shapes or {}), device)
    trace = Trace(Run(path, "model file"))
    trace.facts.models[model.key] = model
    return trace


def attach(trace: Trace, path: str | PathLike[str], shape: str | None) -> None:
    """Supply the graph for whichever of the trace's models has none."""
    path = Path(path)
    graph = model_files.load(path)
    model = trace.facts.supplied = Model("supplied", path.stem, graph=path)
    # Without --shape, the calls of an imported dynamic model may still have recorded theirs.
    if shape is not None or all(op.outputs[0].static for op in graph.inputs.values()):
        model.shapes = shapes.resolve(graph, shape)
        propagate(graph, model.shapes)
    compiled = Model("compiled here", "")
    try:
        _compile(compiled, graph.model, "CPU")
    except Error as error:
        trace.notices.append(f"Layers are matched with {path.name} by name alone: {error}.")
        return
    traced = {label.name for label in trace.labels if label.domain == LAYER_DOMAIN}
    traced |= {counter.name for other in trace.facts.models.values() for counter in other.counters}
    model.runtime = _renumbered(compiled.runtime, traced)
    trace.notices.append(
        f"{path.name} was compiled for this machine's CPU, for the fusions, kernels and precisions that the run "
        "did not record; those of the run may have differed."
    )


def _compile(model: Model, source: object, device: str) -> None:
    core = model_files.core()
    try:
        # AUTO would otherwise answer with the CPU, on which it starts while the real device compiles.
        compiled = core.compile_model(source, device, {"ENABLE_STARTUP_FALLBACK": False} if "AUTO" in device else {})
        if device.startswith("HETERO"):
            model.placement = snapshot.placement(core, source, device, {})
        used = compiled.get_property("EXECUTION_DEVICES")
    except RuntimeError as error:
        raise Error(f"{device} cannot compile the model: {model_files.reason(error)}") from None
    model.device, model.execution_devices = device, tuple(used.split() if isinstance(used, str) else used)
    with tempfile.TemporaryDirectory() as folder:
        try:
            model_files.openvino().serialize(compiled.get_runtime_model(), str(Path(folder, "runtime.xml")))
        except RuntimeError:  # an NPU has no runtime graph
            return
        layers = runtime_graph.read(Path(folder, "runtime.xml"))
    # A dynamic layer chooses its kernel only when it first runs.
    model.runtime = {
        name: replace(layer, kernel="") if layer.kernel.startswith("undef") else layer for name, layer in layers.items()
    }


def _renumbered(runtime: dict[str, RuntimeLayer], traced: set[str]) -> dict[str, RuntimeLayer]:
    """With the names that the layers had in the run. Their numbers differ between processes, but not their order."""
    if traced <= runtime.keys():
        return runtime
    ours = _by_pattern(name for name, layer in runtime.items() if layer.type != "Const")
    # GenAI turns each attention into a paged one before it compiles.
    if PAGED in _by_pattern(traced) and not ours[PAGED]:
        ours[PAGED] = [name for name, layer in runtime.items() if layer.type == "ScaledDotProductAttention"]
        runtime = runtime | {name: replace(runtime[name], type="PagedAttention", kernel="") for name in ours[PAGED]}
    names: dict[str, str] = {}
    for pattern, theirs in _by_pattern(traced).items():
        if len(theirs) == len(ours[pattern]):
            names.update(zip(ours[pattern], theirs, strict=True))
    layers = (
        replace(layer, name=names.get(name, name), inputs=tuple(names.get(source, source) for source in layer.inputs))
        for name, layer in runtime.items()
    )
    return {layer.name: layer for layer in layers}


def _by_pattern(names: Iterable[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in sorted(names, key=lambda name: [int(serial) for serial in SERIAL.findall(name)]):
        groups[SERIAL.sub("_#", name)].append(name)
    return groups
