"""The shapes of every tensor for many input shapes at once, as arrays.

A language model sees a new shape for each token. Those shapes lie on a line, and along it every dimension of every
tensor is linear too, so a few of them are propagated and checked for that, and the others follow.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from itttrace.graph import Graph, Shape, Sizes
from itttrace.graph.propagation import propagate
from itttrace.trace.facts import Shapes

Point = tuple[int, ...]  # all the dimensions of all the inputs


def sweep(graph: Graph, calls: Sequence[Shapes]) -> Sizes:
    """A dimension that differs between the calls is an array, with an entry for each."""
    if len(calls) == 1:
        return propagate(graph, calls[0])
    # A negative rank after each input keeps calls apart whose dimensions are the same but belong to other inputs.
    points = [tuple(size for _, shape in sorted(call.items()) for size in (*shape, -len(shape))) for call in calls]
    probes: dict[int, Sizes] = {}
    # Each call lies `step` of `steps` along the line between two propagated calls.
    start, end, step, steps = np.zeros((4, len(calls)), np.int64)

    def probe(call: int) -> Sizes:
        if call not in probes:
            probes[call] = propagate(graph, calls[call])
        return probes[call]

    pending = list(_lines(points))
    while pending:
        line = pending.pop()
        offsets = np.array([_distance(points[line[0]], points[call]) for call in line])
        offsets //= math.gcd(*offsets) or 1
        checked = sorted({0, min(1, len(line) - 1), len(line) // 2, len(line) - 1})
        if len(line) == 1 or _is_linear([probe(line[at]) for at in checked], offsets[checked].tolist()):
            probe(line[0])
            start[line], end[line], step[line], steps[line] = line[0], line[-1], offsets, offsets[-1] or 1
        else:
            pending += [line[: len(line) // 2], line[len(line) // 2 :]]

    ends, positions = np.unique([start, end], return_inverse=True)
    first, last = positions.reshape(2, -1)

    @cache
    def spread(shapes: tuple[Shape | None, ...]) -> Shape | None:
        if None in shapes or len({len(shape or ()) for shape in shapes}) > 1:
            return None
        return tuple(
            int(sizes[0]) if (sizes == sizes[0]).all() else sizes[first] + (sizes[last] - sizes[first]) * step // steps
            for sizes in np.array(shapes, np.int64).T
        )

    known = [probes[call] for call in ends]
    shapes = ((key, spread(tuple(sizes.get(key) for sizes in known))) for key in known[0])
    return {key: shape for key, shape in shapes if shape is not None}


def _distance(one: Point, other: Point) -> int:
    return sum(abs(b - a) for a, b in zip(one, other, strict=True))


def _lines(points: list[Point]) -> Iterator[list[int]]:
    """The positions of the points, sorted, in runs that each lie on one line."""
    line: list[int] = []
    direction = None
    for position in sorted(range(len(points)), key=points.__getitem__):
        if line:
            origin, point = points[line[0]], points[position]
            change = [b - a for a, b in zip(origin, point, strict=False)]
            heading = [size // (math.gcd(*change) or 1) for size in change]
            if len(origin) != len(point) or direction not in (None, heading):
                yield line
                line, direction = [], None
            else:
                direction = heading
        line.append(position)
    yield line


def _is_linear(probes: list[Sizes], offsets: list[int]) -> bool:
    """Whether each dimension grows by a whole number with each step along the line."""
    if any(sizes.keys() != probes[0].keys() for sizes in probes):
        return False
    for shapes in {tuple(sizes[key] for sizes in probes) for key in probes[0]}:
        if len(set(map(len, shapes))) > 1:
            return False
        for sizes in zip(*shapes, strict=True):
            slope = (sizes[-1] - sizes[0]) // (offsets[-1] or 1)
            if any(size != sizes[0] + slope * offset for size, offset in zip(sizes, offsets, strict=True)):
                return False
    return True
