"""The program that `itttrace profile` traces: it compiles a model for each shape and runs it on generated inputs."""

from __future__ import annotations

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from itttrace import units
from itttrace.errors import Error
from itttrace.graph import costs, editing, model_files, shapes
from itttrace.graph.propagation import cached_length, propagate
from itttrace.trace.facts import Shapes


@dataclass
class Job:
    model: str
    device: str
    runs: int
    shapes: list[str]
    first: list[str]
    last: list[str]
    threads: int | None
    hint: str | None
    requests: int | None


def variants(job: Job) -> list[tuple[Any, Shapes]]:
    """The models to compile, each with the whole network's input shapes. Raises Error for an impossible job."""
    graph = model_files.load(Path(job.model))
    found = []
    for inputs in [shapes.resolve(graph, text) for text in job.shapes] or [shapes.resolve(graph, None)]:
        part = job.first or job.last
        model = editing.cut(graph, inputs, job.first, job.last) if part else editing.reshaped(graph, inputs)
        _check_memory(model, inputs)
        model.set_friendly_name(Path(job.model).stem)
        found.append((model, inputs))
    return found


def _check_memory(model: Any, given: Shapes) -> None:
    graph = model_files.from_model(model)
    needed = costs.memory(graph, propagate(graph, given if model.is_dynamic() else {})).least
    if needed > (present := psutil.virtual_memory().total):
        raise Error(
            f"at {shapes.spell_all(given)} the activations need {units.size(needed)}, "
            f"and this machine has {units.size(present)}: choose a smaller --shape"
        )


def run(job: Job) -> None:
    core = model_files.core()
    if job.threads:
        core.set_property("CPU", {"INFERENCE_NUM_THREADS": job.threads})
    hint = job.hint or ("throughput" if (job.requests or 1) > 1 else "latency")
    config = {"PERFORMANCE_HINT": hint.upper()}
    if job.requests and hint == "throughput":
        config["PERFORMANCE_HINT_NUM_REQUESTS"] = str(job.requests)
    for model, given in variants(job):
        compiled = core.compile_model(model, job.device, config)
        inputs = {position: _generate(port, given) for position, port in enumerate(model.inputs)}
        state = _state(model, given)
        parallel = job.requests or (compiled.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS") if job.hint else 1)
        if parallel == 1:
            request = compiled.create_infer_request()
            for _ in range(job.runs):
                _restore(request, state)
                request.infer(inputs, share_inputs=True, share_outputs=True)
            continue
        queue = model_files.openvino().AsyncInferQueue(compiled, parallel)
        for index in range(job.runs):
            if state:
                _restore(queue[queue.get_idle_request_id()], state)
            queue.start_async(inputs, share_inputs=True)
            if index == 0:  # the first inference is timed apart, and must not slow others down
                queue.wait_all()
        queue.wait_all()


def _generate(port: Any, given: Shapes) -> Any:
    """Random numbers, except that integers are masks and indices, and have to be valid ones."""
    name = min(port.get_names(), default=port.get_node().get_friendly_name())
    shape = list(port.get_shape() if port.get_partial_shape().is_static else given[name])
    kind = port.get_element_type().to_string()
    if kind == "string":
        return np.full(shape, "The quick brown fox")
    tensor = model_files.openvino().Tensor(port.get_element_type(), model_files.openvino().Shape(shape))
    if kind in ("f16", "f32", "f64", "u8"):
        tensor.data[...] = np.random.default_rng(0).random(tensor.data.shape) * (256 if kind == "u8" else 1)
    elif name == "beam_idx":
        tensor.data[...] = np.arange(shape[0])
    else:
        tensor.data[...] = kind in ("i32", "i64", "boolean") and "type_ids" not in name
    return tensor


def _state(model: Any, given: Shapes) -> dict[str, Any]:
    """What a language model's cache holds before each run: as many tokens as its mask covers beyond the new ones."""
    batch = next((shape[0] for shape in given.values() if shape), 1)
    state = {}
    for node in model.get_ops():
        if node.get_type_name() == "ReadValue" and node.get_output_partial_shape(0).is_dynamic:
            declared = enumerate(node.get_output_partial_shape(0))
            shape = [
                size.get_length() if size.is_static else cached_length(given) if at else batch for at, size in declared
            ]
            state[node.get_variable_id()] = np.zeros(shape, node.get_output_element_type(0).to_dtype())
    return state


def _restore(request: Any, state: dict[str, Any]) -> None:
    for variable in request.query_state() if state else ():
        if variable.name in state and state[variable.name].size:
            variable.state = model_files.openvino().Tensor(state[variable.name])
        else:
            variable.reset()


def main(argument: str) -> int:
    job = Job(**json.loads(argument))
    try:
        run(job)
    except (Error, RuntimeError, MemoryError) as error:
        print(f"itttrace: cannot run {job.model} on {job.device}: {model_files.reason(error)}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    raise SystemExit(main(sys.argv[1]))
