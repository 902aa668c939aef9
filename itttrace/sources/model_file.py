"""A model file as a source: by itself, or as the graph for a run that recorded none."""

from __future__ import annotations

import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from itttrace.errors import Error
from itttrace.graph import editing, library, model_files, shapes
from itttrace.graph.propagation import propagate
from itttrace.probe import snapshot
from itttrace.sources import runtime_graph
from itttrace.trace import Run, Trace
from itttrace.trace.facts import Model, RuntimeLayer
from itttrace.vocabulary import LAYER_DOMAIN

# OpenVINO numbers the nodes that it makes, through the life of the process.
SERIAL = re.compile(r"_(\d+)")
PAGED_PATTERN = "PagedAttentionExtension_#"


def read(path: Path, shape: str | None, device: str | None = None) -> Trace:
    """A trace of nothing but the model; compiled, though not run, if there is a `device`."""
    graph = model_files.load(path)
    inputs = shapes.resolve(graph, shape)
    model = Model("file", path.stem, graph=path, shapes=inputs)
    if device is None:
        propagate(graph, inputs)  # which refuses shapes that the model cannot take
    else:
        library.check_device(device)
        _compile_into(model, editing.reshaped(graph, inputs), device)
    trace = Trace(Run(path, "model file"))
    trace.facts.models[model.key] = model
    return trace


def attach(trace: Trace, path: str | PathLike[str], shape: str | None) -> None:
    """Supply the graph for whichever of the trace's models has none."""
    path = Path(path)
    graph = model_files.load(path)
    model = Model("supplied", path.stem, graph=path)
    trace.facts.supplied = model
    # Without --shape, the calls of an imported dynamic model may still have recorded theirs.
    static = all(op.outputs[0].static for op in graph.inputs.values())
    if static or shape is not None:
        model.shapes = shapes.resolve(graph, shape)
        propagate(graph, model.shapes)

    compiled = Model("compiled here", "")
    try:
        _compile_into(compiled, graph.model, "CPU")
    except Error as error:
        trace.notices.append(f"Layers are matched with {path.name} by name alone: {error}.")
        return
    model.runtime = _named_as_traced(compiled.runtime, _traced_layers(trace))
    trace.notices.append(
        f"{path.name} was compiled for this machine's CPU, for the fusions, kernels and precisions "
        "that the run did not record; those of the run may have differed."
    )


def _compile_into(model: Model, source: Any, device: str) -> None:
    """Compile an openvino.Model, and note in `model` what became of it."""
    core = library.core()
    config = {}
    if "AUTO" in device:
        # It would otherwise answer with the CPU, on which it starts while the real device compiles.
        config["ENABLE_STARTUP_FALLBACK"] = False
    try:
        compiled = core.compile_model(source, device, config)
        if device.startswith("HETERO"):
            model.placement = snapshot.placement(core, source, device, {})
        used = compiled.get_property("EXECUTION_DEVICES")
    except RuntimeError as error:
        raise Error(f"{device} cannot compile the model: {library.reason(error)}") from None
    model.device = device
    model.execution_devices = tuple(used.split() if isinstance(used, str) else used)
    model.runtime = _runtime_layers(compiled)


def _runtime_layers(compiled: Any) -> dict[str, RuntimeLayer]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "runtime.xml")
        try:
            library.openvino().serialize(compiled.get_runtime_model(), str(path))
        except RuntimeError:  # an NPU has no runtime graph
            return {}
        layers = runtime_graph.read(path)
    for name, layer in layers.items():
        if layer.kernel.startswith("undef"):  # a dynamic layer chooses it when it first runs
            layers[name] = replace(layer, kernel="")
    return layers


def _traced_layers(trace: Trace) -> set[str]:
    names = {label.name for label in trace.labels if label.domain == LAYER_DOMAIN}
    for model in trace.facts.models.values():
        names.update(counter.name for counter in model.counters)
    return names


def _named_as_traced(runtime: dict[str, RuntimeLayer], traced: set[str]) -> dict[str, RuntimeLayer]:
    """The serial numbers in layers' names differ between processes, but their order does not."""
    if traced <= runtime.keys():
        return runtime
    in_run = _by_pattern(traced)
    here = _by_pattern(name for name, layer in runtime.items() if layer.type != "Const")
    if PAGED_PATTERN in in_run and PAGED_PATTERN not in here:
        paged = _paged_attentions(runtime)
        here[PAGED_PATTERN] = list(paged)
        runtime = runtime | paged

    new_names: dict[str, str] = {}
    for pattern, theirs in in_run.items():
        ours = here.get(pattern, [])
        if len(ours) == len(theirs):
            new_names.update(zip(ours, theirs, strict=True))
    layers = [_renamed(layer, new_names) for layer in runtime.values()]
    return {layer.name: layer for layer in layers}


def _paged_attentions(runtime: dict[str, RuntimeLayer]) -> dict[str, RuntimeLayer]:
    """GenAI turns each attention into a paged one before it compiles."""
    return {
        name: replace(layer, type="PagedAttention", kernel="")
        for name, layer in runtime.items()
        if layer.type == "ScaledDotProductAttention"
    }


def _renamed(layer: RuntimeLayer, new_names: dict[str, str]) -> RuntimeLayer:
    inputs = tuple(new_names.get(source, source) for source in layer.inputs)
    return replace(layer, name=new_names.get(layer.name, layer.name), inputs=inputs)


def _by_pattern(names: Iterable[str]) -> dict[str, list[str]]:
    """Names that differ only in their serial numbers, in the order of those."""
    groups = defaultdict(list)
    for name in sorted(names, key=_serials):
        groups[SERIAL.sub("_#", name)].append(name)
    return dict(groups)


def _serials(name: str) -> list[int]:
    return [int(serial) for serial in SERIAL.findall(name)]
