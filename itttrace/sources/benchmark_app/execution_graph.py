"""The runtime graph that benchmark_app writes with -exec_graph_path."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from itttrace.errors import Error
from itttrace.graph.fates import constant_layers
from itttrace.sources import markup, runtime_graph, text
from itttrace.trace.facts import LayerCounter, RuntimeLayer
from itttrace.vocabulary import NOT_LAYERS

MEAN_TIME = "execTimeMcs"
NS_PER_MICROSECOND = 1000


class ExecutionGraph(NamedTuple):
    model_name: str
    runtime: dict[str, RuntimeLayer]


def recognises(head: str) -> bool:
    return "<net" in head and MEAN_TIME in head


def counters(path: Path) -> list[LayerCounter]:
    """The graph has the counters too, if they were on.

    Unlike a counter report, it also has a time for the layers that prepare constants, such as a
    bias's conversion to bf16. Those ran once, at compilation, and are no part of an inference.
    """
    constant = constant_layers(runtime_graph.read(path))
    found = []
    for node in markup.parse(path).iterfind("layers/layer"):
        name = node.get("name", "")
        kind = node.get("type", "")
        data = node.find("data")
        if data is None or kind in NOT_LAYERS or markup.exact(name) in constant:
            continue
        microseconds = text.number(data.get(MEAN_TIME, ""))
        if microseconds is not None:
            mean_ns = round(microseconds * NS_PER_MICROSECOND)
            found.append(LayerCounter(name, kind, data.get("primitiveType", ""), mean_ns))
    return found


def best_match(paths: list[Path], layers: list[LayerCounter]) -> ExecutionGraph | None:
    """The graph that has the most of these layers, if that is over half of them."""
    best = None
    most = len(layers) // 2
    for path in paths:
        with suppress(Error, OSError):
            if not recognises(text.head(path)):
                continue
            runtime = runtime_graph.read(path)
            shared = sum(layer.name in runtime for layer in layers)
            if shared > most:
                best = ExecutionGraph(markup.parse(path).get("name", ""), runtime)
                most = shared
    return best
