"""The operations, parameters and bytes of each operation of a graph, at given sizes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from math import prod

from itttrace.graph import BOUNDARY, Body, Count, Graph, Op, Sizes, Tensor, byte_size, largest, walk
from itttrace.graph.formulas import FORMULAS, MOVES, REDUCTIONS
from itttrace.graph.weights import Roles, Weight, roles

TURNS = {"Parameter": -1, "ReadValue": -1, "Result": 1, "Assign": 1}


@dataclass(frozen=True)
class Arithmetic:
    macs: Count = 0
    flops: Count = 0
    iops: Count = 0


@dataclass(frozen=True)
class Memory:
    """Activations, without weights. A tensor whose size depends on the data is left out."""

    live: dict[Op, Count]  # alive while the operation runs, in the graph's order
    least: Count  # the peak of those: with every buffer freed after its last use
    most: Count  # with none ever freed


def arithmetic(graph: Graph, sizes: Sizes) -> dict[Op, Arithmetic | None]:
    """None where there is no formula, or a shape that it needs is unknown. An If or a loop includes its bodies."""
    role = roles(graph)
    found: dict[Op, Arithmetic | None] = {}
    for op in walk(graph.ops):
        if op in role.constant or op in role.shaping or op.type in MOVES or op.type in BOUNDARY:
            found[op] = Arithmetic()
        elif op.bodies:
            parts = [_repeated(body, sizes, found) for body in op.bodies]
            known = [(part.macs, part.flops, part.iops) for part in parts if part]
            found[op] = Arithmetic(*map(largest, *known)) if len(known) == len(parts) else None
        else:
            found[op] = _by_formula(op, sizes, role)
    return found


def _by_formula(op: Op, sizes: Sizes, role: Roles) -> Arithmetic | None:
    try:
        output = () if op.type in REDUCTIONS else sizes[op.outputs[0]]
        macs, other = FORMULAS[op.type](op, [sizes[tensor] for tensor in op.inputs], output)
    except LookupError:
        return None
    total = 2 * macs + other
    return Arithmetic(macs, 0, total) if op in role.integer else Arithmetic(macs, total, 0)


def _repeated(body: Body, sizes: Sizes, found: dict[Op, Arithmetic | None]) -> Arithmetic | None:
    (trips,) = sizes.get(body, (None,))
    if isinstance(trips, int) and trips == 0:
        return Arithmetic()
    parts = [part for op in body.ops if (part := found[op])]
    if trips is None or len(parts) < len(body.ops):
        return None
    once = total(parts)
    return Arithmetic(once.macs * trips, once.flops * trips, once.iops * trips)


def total(parts: Iterable[Arithmetic | None]) -> Arithmetic:
    """The sum of those that are known."""
    return Arithmetic(*map(sum, zip(*((part.macs, part.flops, part.iops) for part in parts if part), strict=True)))


def own_weights(graph: Graph, op: Op) -> list[Weight]:
    weights = roles(graph).weights
    return [weight for inner in walk([op]) for weight in weights.get(inner, ())]


def parameters(weights: Iterable[Weight]) -> int:
    return sum(prod(weight.tensor.shape or ()) for weight in weights if weight.learned)


def weight_bytes(weights: Iterable[Weight]) -> int:
    return sum(byte_size(weight.tensor.shape or (), weight.tensor.type) for weight in weights)


def tensor_bytes(tensors: Iterable[Tensor], sizes: Sizes) -> Count | None:
    try:
        return sum(byte_size(sizes[tensor], tensor.type) for tensor in tensors)
    except KeyError:
        return None


def activations(graph: Graph, op: Op) -> tuple[list[Tensor], list[Tensor]]:
    """What an operation reads and writes in each inference. An output that nothing uses is not written."""
    constant = roles(graph).constant
    if op in constant:
        return [], []
    read = [] if op.type == "ShapeOf" else [tensor for tensor in op.inputs if tensor.op not in constant]
    return read, [tensor for tensor in op.outputs if tensor.readers]


def memory(graph: Graph, sizes: Sizes) -> Memory:
    constant = roles(graph).constant
    # Inputs and state are there from the start, and results and the new state to the end.
    order = sorted((op for op in graph.ops if op not in constant), key=lambda op: TURNS.get(op.type, 0))
    last = {tensor: op for op in order for tensor in op.inputs}
    live: dict[Op, Count] = {}
    held: dict[Tensor, Count] = {}
    alive = most = 0
    for op in order:
        for tensor in op.outputs:
            if tensor in last and tensor in sizes:
                held[tensor] = size = byte_size(sizes[tensor], tensor.type)
                alive, most = alive + size, most + size
        live[op] = alive
        alive = alive - sum(held.pop(tensor, 0) for tensor in op.inputs if last[tensor] is op)
    return Memory(live, largest(0, *live.values()), most)
