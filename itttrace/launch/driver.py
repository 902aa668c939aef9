"""The program that `itttrace profile` traces.

It compiles a model for each shape, and runs it on generated inputs.
"""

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
from itttrace.graph import costs, editing, library, model_files, shapes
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


@dataclass(frozen=True)
class Variant:
    """A model to compile."""

    model: Any
    shapes: Shapes  # of the whole network's inputs, even where the model is a part of it


def check(job: Job) -> None:
    """Raise Error for whatever would keep the job from running."""
    library.check_device(job.device)
    may_use_cpu = "CPU" in job.device or job.device == "AUTO"
    if job.threads and not may_use_cpu:
        raise Error(f"--threads limits the CPU's threads, and {job.device} uses none: leave it out")
    variants(job)


def variants(job: Job) -> list[Variant]:
    """One for each shape. Raises Error for an impossible job."""
    graph = model_files.load(Path(job.model))
    every_shape = [shapes.resolve(graph, text) for text in job.shapes]
    found = []
    for given in every_shape or [shapes.resolve(graph, None)]:
        if job.first or job.last:
            model = editing.cut(graph, given, job.first, job.last)
        else:
            model = editing.reshaped(graph, given)
        _check_memory(model, given)
        model.set_friendly_name(Path(job.model).stem)
        found.append(Variant(model, given))
    return found


def _check_memory(model: Any, given: Shapes) -> None:
    graph = model_files.from_model(model)
    sizes = propagate(graph, given if model.is_dynamic() else {})
    needed = costs.memory(graph, sizes).least
    present = psutil.virtual_memory().total
    if needed > present:
        raise Error(
            f"at {shapes.spell_all(given)} the activations need {units.size(needed)}, "
            f"and this machine has {units.size(present)}: choose a smaller --shape"
        )


def run(job: Job) -> None:
    core = library.core()
    if job.threads:
        core.set_property("CPU", {"INFERENCE_NUM_THREADS": job.threads})
    for variant in variants(job):
        compiled = core.compile_model(variant.model, job.device, _config(job))
        ports = enumerate(variant.model.inputs)
        inputs = {position: _generate(port, variant.shapes) for position, port in ports}
        state = _initial_state(variant)
        requests = _parallel_requests(job, compiled)
        if requests == 1:
            _run_in_turn(compiled.create_infer_request(), inputs, state, job.runs)
        else:
            queue = library.openvino().AsyncInferQueue(compiled, requests)
            _run_in_parallel(queue, inputs, state, job.runs)


def _config(job: Job) -> dict[str, str]:
    several_requests = job.requests is not None and job.requests > 1
    default_hint = "throughput" if several_requests else "latency"
    hint = job.hint or default_hint
    config = {"PERFORMANCE_HINT": hint.upper()}
    if job.requests and hint == "throughput":
        config["PERFORMANCE_HINT_NUM_REQUESTS"] = str(job.requests)
    return config


def _parallel_requests(job: Job, compiled: Any) -> int:
    if job.requests:
        return job.requests
    if job.hint:
        return int(compiled.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS"))
    return 1


def _run_in_turn(request: Any, inputs: dict[int, Any], state: dict[str, Any], runs: int) -> None:
    for _ in range(runs):
        if state:
            _restore(request, state)
        request.infer(inputs, share_inputs=True, share_outputs=True)


def _run_in_parallel(queue: Any, inputs: dict[int, Any], state: dict[str, Any], runs: int) -> None:
    for index in range(runs):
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
    ov = library.openvino()
    tensor = ov.Tensor(port.get_element_type(), ov.Shape(shape))
    if kind in ("f16", "f32", "f64", "u8"):
        limit = 256 if kind == "u8" else 1
        tensor.data[...] = np.random.default_rng(0).random(tensor.data.shape) * limit
    elif name == "beam_idx":
        tensor.data[...] = np.arange(shape[0])
    elif kind in ("i32", "i64", "boolean") and "type_ids" not in name:
        tensor.data[...] = 1
    else:
        tensor.data[...] = 0
    return tensor


def _initial_state(variant: Variant) -> dict[str, Any]:
    """What a language model's cache holds before each run, by variable."""
    state = {}
    for node in variant.model.get_ops():
        if node.get_type_name() == "ReadValue" and node.get_output_partial_shape(0).is_dynamic:
            shape = _cache_shape(node.get_output_partial_shape(0), variant.shapes)
            dtype = node.get_output_element_type(0).to_dtype()
            state[node.get_variable_id()] = np.zeros(shape, dtype)
    return state


def _cache_shape(declared: Any, given: Shapes) -> list[int]:
    """The cache holds as many tokens as the mask covers beyond the new ones."""
    batch = next((shape[0] for shape in given.values() if shape), 1)
    sizes = []
    for axis, size in enumerate(declared):
        if size.is_static:
            sizes.append(size.get_length())
        elif axis == 0:
            sizes.append(batch)
        else:
            sizes.append(cached_length(given))
    return sizes


def _restore(request: Any, state: dict[str, Any]) -> None:
    for variable in request.query_state():
        if variable.name in state and state[variable.name].size:
            variable.state = library.openvino().Tensor(state[variable.name])
        else:
            variable.reset()


def main(argument: str) -> int:
    job = Job(**json.loads(argument))
    try:
        run(job)
    except (Error, RuntimeError, MemoryError) as error:
        reason = library.reason(error)
        print(f"itttrace: cannot run {job.model} on {job.device}: {reason}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    raise SystemExit(main(sys.argv[1]))
