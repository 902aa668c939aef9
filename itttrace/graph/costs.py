"""The operations, parameters and bytes of each operation of a graph, at given sizes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import prod
from typing import NamedTuple

from itttrace.graph import BOUNDARY, Body, Count, Graph, Op, Sizes, Tensor, byte_size, largest, walk
from itttrace.graph.formulas import FORMULAS, MOVES, REDUCTIONS
from itttrace.graph.weights import Roles, Weight, roles

# Inputs and state are in memory from the start, and results and the new state to the end.
FIRST, BETWEEN, LAST = range(3)
TURNS = {"Parameter": FIRST, "ReadValue": FIRST, "Result": LAST, "Assign": LAST}


@dataclass(frozen=True)
class Arithmetic:
    macs: Count = 0
    flops: Count = 0
    iops: Count = 0


NO_ARITHMETIC = Arithmetic()


@dataclass(frozen=True)
class Memory:
    """Activations, without weights. A tensor whose size depends on the data is left out."""

    live: dict[Op, Count]  # alive while the operation runs, in the graph's order
    least: Count  # the peak of those: with every buffer freed after its last use
    most: Count  # with none ever freed


class Activations(NamedTuple):
    read: list[Tensor]
    written: list[Tensor]


def arithmetic(graph: Graph, sizes: Sizes) -> dict[Op, Arithmetic | None]:
    """None where there is no formula, or a shape that it needs is unknown.

    An If or a loop includes its bodies.
    """
    role = roles(graph)
    found: dict[Op, Arithmetic | None] = {}
    for op in walk(graph.ops):
        if op in role.constant or op in role.shaping or op.type in MOVES or op.type in BOUNDARY:
            found[op] = NO_ARITHMETIC
        elif op.bodies:
            found[op] = _dearest_body(op, sizes, found)
        else:
            found[op] = _by_formula(op, sizes, role)
    return found


def _by_formula(op: Op, sizes: Sizes, role: Roles) -> Arithmetic | None:
    try:
        inputs = [sizes[tensor] for tensor in op.inputs]
        # A reduction is counted by its input, so it is known even if its output depends on data.
        output = () if op.type in REDUCTIONS else sizes[op.outputs[0]]
        work = FORMULAS[op.type](op, inputs, output)
    except LookupError:
        return None
    operations = 2 * work.macs + work.other
    if op in role.integer:
        return Arithmetic(work.macs, iops=operations)
    return Arithmetic(work.macs, flops=operations)


def _dearest_body(op: Op, sizes: Sizes, found: Mapping[Op, Arithmetic | None]) -> Arithmetic | None:
    bodies = []
    for body in op.bodies:
        cost = _all_trips(body, sizes, found)
        if cost is None:
            return None
        bodies.append(cost)
    return Arithmetic(
        macs=largest(*(cost.macs for cost in bodies)),
        flops=largest(*(cost.flops for cost in bodies)),
        iops=largest(*(cost.iops for cost in bodies)),
    )


def _all_trips(
    body: Body, sizes: Sizes, found: Mapping[Op, Arithmetic | None]
) -> Arithmetic | None:
    if body not in sizes:
        return None
    (trips,) = sizes[body]
    if isinstance(trips, int) and trips == 0:
        return NO_ARITHMETIC
    if any(found[op] is None for op in body.ops):
        return None
    once = total(found[op] for op in body.ops)
    return Arithmetic(once.macs * trips, once.flops * trips, once.iops * trips)


def total(parts: Iterable[Arithmetic | None]) -> Arithmetic:
    """The sum of those that are known."""
    known = [part for part in parts if part is not None]
    return Arithmetic(
        macs=sum(part.macs for part in known),
        flops=sum(part.flops for part in known),
        iops=sum(part.iops for part in known),
    )


def own_weights(graph: Graph, op: Op) -> list[Weight]:
    """The weights that this operation, or its body, is the first to use."""
    weights = roles(graph).weights
    return [weight for inner in walk([op]) for weight in weights.get(inner, ())]


def parameters(weights: Iterable[Weight]) -> int:
    return sum(prod(weight.tensor.shape or ()) for weight in weights if weight.learned)


def weight_bytes(weights: Iterable[Weight]) -> int:
    return sum(byte_size(weight.tensor.shape or (), weight.tensor.type) for weight in weights)


def tensor_bytes(tensors: Iterable[Tensor], sizes: Sizes) -> Count | None:
    """None if the size of any is unknown."""
    try:
        return sum(byte_size(sizes[tensor], tensor.type) for tensor in tensors)
    except KeyError:
        return None


def activations(graph: Graph, op: Op) -> Activations:
    """What an operation reads and writes in each inference. An unused output is not written."""
    constant = roles(graph).constant
    if op in constant:
        return Activations([], [])
    written = [tensor for tensor in op.outputs if tensor.readers]
    if op.type == "ShapeOf":
        return Activations([], written)
    read = [tensor for tensor in op.inputs if tensor.op not in constant]
    return Activations(read, written)


def memory(graph: Graph, sizes: Sizes) -> Memory:
    constant = roles(graph).constant
    order = [op for op in graph.ops if op not in constant]
    order.sort(key=lambda op: TURNS.get(op.type, BETWEEN))
    last_reader = {tensor: op for op in order for tensor in op.inputs}

    live: dict[Op, Count] = {}
    held: dict[Tensor, Count] = {}
    alive = 0  # never changed in place: it may be an array, which `live` keeps
    allocated = 0
    for op in order:
        for tensor in op.outputs:
            if tensor in last_reader and tensor in sizes:
                size = byte_size(sizes[tensor], tensor.type)
                held[tensor] = size
                alive = alive + size
                allocated += size
        live[op] = alive
        for tensor in op.inputs:
            if last_reader[tensor] is op and tensor in held:
                alive = alive - held.pop(tensor)
    return Memory(live, least=largest(0, *live.values()), most=allocated)
