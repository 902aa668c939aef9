"""Each model's original and runtime graph, with every node tied to a row of the layer table."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from itttrace import units
from itttrace.errors import Unavailable
from itttrace.graph.fates import constant_layers
from itttrace.old_analysis.layers import timings
from itttrace.old_analysis.models import by_label
from itttrace.render.html.grids import text
from itttrace.render.html.layers import operations, row_numbers
from itttrace.render.html.layout import layout
from itttrace.trace import Trace

MOST_NODES = 10_000  # in all the graphs together


class Node(NamedTuple):
    name: str
    type: str
    layer: str | None  # that does its work
    fate: str
    inputs: Iterable[str]


def graphs(trace: Trace) -> dict[str, Any] | None:
    models, listed = by_label(trace), operations(trace)
    drawn, notes, room = [], [], MOST_NODES
    for label, ops in listed.items():
        runtime = models[label].runtime
        constant = constant_layers(runtime)
        layers = [Node(n.name, n.type, n.name, "", n.inputs) for n in runtime.values() if n.name not in constant]
        panes = {}
        for kind, nodes in (("runtime", layers), ("original", _original(ops))):
            if len(nodes) > room:
                notes.append(f"Of the {len(nodes):,} nodes in the {kind} graph of {label}, {room:,} are drawn.")
            if nodes := nodes[:room]:
                panes[kind], room = _pane(trace, label, nodes), room - len(nodes)
        drawn += [{"model": text(label), **panes}] if panes else []
    if not drawn and models:
        raise Unavailable("the result holds no model's graph: supply its file with --model FILE")
    if len(models) > len(listed):
        notes.append(f"Only the {len(listed)} busiest of {units.plural(len(models), 'model')} are drawn.")
    return {"models": drawn, "notes": notes} if drawn else None


def _original(ops: list[dict[Any, Any]]) -> list[Node]:
    """Without what was folded into constants, and with the model's inputs, which are no rows of `ops`."""
    nodes = [Node(op["op"], op["type"], op["layer"], op["fate"] or "", json.loads(op["inputs"])) for op in ops]
    known, running = {node.name for node in nodes}, [node for node in nodes if node.fate != "folded"]
    inputs = dict.fromkeys(name for node in running for name in node.inputs if name not in known)
    return [*(Node(name, "Parameter", None, "", ()) for name in inputs), *running]


def _pane(trace: Trace, label: str, nodes: list[Node]) -> dict[str, Any]:
    timed, rows = timings(trace), row_numbers(trace)
    own = timed[timed["model"] == label]
    times = dict(zip(own["layer"], own["self_ns"].fillna(0).tolist(), strict=True))
    total, numbers = sum(times.values()) or 1, {node.name: number for number, node in enumerate(nodes)}
    inputs = [[numbers[name] for name in node.inputs if numbers.get(name, at) < at] for at, node in enumerate(nodes)]
    shares = (round(times[node.layer] / total, 6) if node.layer in times else None for node in nodes)
    described = [
        (text(node.name), text(node.type), text(node.fate), rows.get((label, node.layer or "")), share)
        for node, share in zip(nodes, shares, strict=True)
    ]
    return {"nodes": described, **layout(inputs)}
