"""Lines up the layers of two compilations of a network, which may have fused its operations differently.

Layers that share an original operation join one group. What is left is paired by its place in the order of execution,
and then conversions without a counterpart are charged to the group that they feed.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import SequenceMatcher

import pandas as pd

from itttrace.errors import Error
from itttrace.graph.fates import constant_layers, fates
from itttrace.old_analysis.layer_runs import layer_keys
from itttrace.old_analysis.models import by_label
from itttrace.old_analysis.workloads import graph_of
from itttrace.trace import Trace
from itttrace.trace.facts import RuntimeLayer

# OpenVINO calls what has no name "Type_123", and the number depends on all that the process has built before.
GENERATED = re.compile(r"^[A-Za-z][A-Za-z0-9]*_\d+($|[._])")
QUANTIZING = re.compile(r"quant|/fq_", re.IGNORECASE)
CONVERSION = re.compile("reorder|convert$|quantize", re.IGNORECASE)
SCALING = re.compile("eltwise|subgraph|reduce|math", re.IGNORECASE)
SAME_NETWORK = 0.5  # of the layers in step; any two networks have some that look alike


@dataclass(eq=False)
class Group:
    layers: tuple[list[str], list[str]] = field(default_factory=lambda: ([], []))  # in BASE, and in NEW
    attached: tuple[list[str], list[str]] = field(default_factory=lambda: ([], []))  # conversions, likewise
    basis: str = ""  # "operations" or "position"; empty for a layer that only one side has


class Side:
    """The layers of one model that ran, in the order of execution, and the original operations in each."""

    def __init__(self, trace: Trace, label: str, timed: pd.DataFrame) -> None:
        model, keys = by_label(trace)[label], layer_keys(trace)
        ran = {name: RuntimeLayer(name, kind) for name, kind in zip(timed["layer"], timed["type"], strict=True)}
        order = [*model.runtime, *(layer.name for layer in model.counters), *keys["layer"][keys["model"] == label]]
        self.runtime = {
            name: model.runtime.get(name) or ran[name] for name in order if name in model.runtime or name in ran
        }
        self.layers = [name for name in self.runtime if name in ran]
        self.has_shapes = bool(model.runtime)
        constants = constant_layers(self.runtime)
        self.ops = {name: {name, *self.runtime[name].fused} - constants for name in self.layers}
        self.numbered = set(filter(GENERATED.search, set().union(*self.ops.values())))
        with suppress(Error):
            graph = graph_of(label, model)
            members = fates(graph, self.runtime).members
            self.numbered = {op.name for op in graph.operations if GENERATED.search(op.name)}
            for name in self.layers:
                self.ops[name].update(op.name for op in members.get(name, ()))
        self.groups: dict[str, Group] = {}


def align(base: Side, new: Side) -> list[Group]:
    """Every layer of either side is in one group."""
    _join_by_operations(base, new)
    _pair_by_position(base, new)
    for number, side in enumerate((base, new)):
        _attach_conversions(side, number)
        for name in side.layers:
            if name not in side.groups:
                side.groups[name] = Group()
                side.groups[name].layers[number].append(name)
    return list(dict.fromkeys([*base.groups.values(), *new.groups.values()]))


def _join_by_operations(base: Side, new: Side) -> None:
    # Numbered names can be trusted if one graph has all of the other's, as when they come from a file.
    fewer, more = sorted((base.numbered, new.numbered), key=len)
    trusted = fewer if fewer <= more else set()
    holders: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for number, side in enumerate((base, new)):
        for name, ops in side.ops.items():
            for op in sorted(ops):
                if op in trusted or not GENERATED.search(op):
                    holders[op.removesuffix("_quant")][number].append(name)  # as ONNX Runtime renames its products
    for layers in filter(all, holders.values()):
        _join(base, new, layers, "operations")


def _pair_by_position(base: Side, new: Side) -> None:
    def look(layer: RuntimeLayer) -> Hashable:
        return (layer.type, layer.output_shapes) if base.has_shapes and new.has_shapes else layer.type

    ours, theirs = ([side.groups.get(name) or look(side.runtime[name]) for name in side.layers] for side in (base, new))
    for place, new_place in _equal_places(ours, theirs):
        if base.layers[place] not in base.groups:
            _join(base, new, ([base.layers[place]], [new.layers[new_place]]), "position")


def _equal_places(ours: list[Hashable], theirs: list[Hashable]) -> Iterator[tuple[int, int]]:
    if ours == theirs:  # the usual case, and the matcher is quadratic in layers that look alike
        blocks = [(0, 0, len(ours))]
    else:
        matcher = SequenceMatcher(None, ours, theirs, autojunk=False)
        blocks = list(matcher.get_matching_blocks()) if matcher.ratio() >= SAME_NETWORK else []
    return ((place + step, new_place + step) for place, new_place, size in blocks for step in range(size))


def _join(base: Side, new: Side, layers: tuple[list[str], list[str]], basis: str) -> None:
    sides = list(enumerate((base, new)))
    met = [side.groups[name] for number, side in sides for name in layers[number] if name in side.groups]
    group, *others = dict.fromkeys(met) or [Group(basis=basis)]
    for number, side in sides:
        for name in (*layers[number], *(name for other in others for name in other.layers[number])):
            if side.groups.get(name) is not group:
                side.groups[name] = group
                group.layers[number].append(name)


def _attach_conversions(side: Side, number: int) -> None:
    quantized = any(QUANTIZING.search(op) for ops in side.ops.values() for op in ops)

    def converts(name: str) -> bool:
        """Dynamic quantization works out its scales in plain arithmetic, which the model's author never named."""
        kind = side.runtime[name].type
        unnamed = all(GENERATED.search(op) or QUANTIZING.search(op) for op in side.ops[name])
        return bool(CONVERSION.search(kind) or (quantized and unnamed and SCALING.search(kind)))

    spare = [name for name in side.layers if name not in side.groups and converts(name)]
    readers = defaultdict(list)
    for name, layer in side.runtime.items():
        for source in layer.inputs:
            readers[source].append(name)
    forwards = [(name, readers[name]) for name in reversed(spare)]
    for name, neighbours in (*forwards, *((name, side.runtime[name].inputs) for name in spare)):
        near = [other for other in neighbours if other in side.groups]
        if near and name not in side.groups:
            side.groups[name] = side.groups[near[0]]
            side.groups[name].attached[number].append(name)
