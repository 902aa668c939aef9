"""The runtime graph that benchmark_app writes with -exec_graph_path."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from itttrace.errors import Error
from itttrace.sources import markup, runtime_graph, text
from itttrace.trace.facts import LayerCounter, RuntimeLayer


class ExecutionGraph(NamedTuple):
    model_name: str
    runtime: dict[str, RuntimeLayer]


def recognises(head: str) -> bool:
    return "<net" in head and runtime_graph.MEAN_TIME in head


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
