"""Where the vertices of each row go, from left to right, in a graph whose edges span one row.

The order is by Sugiyama's barycentres. The positions are by Brandes and Köpf's method: line each
vertex up with a median neighbour, starting from each of the four corners, and take the middle.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from itertools import pairwise

import numpy as np

SWEEPS = 2  # up the rows and down again
BAND = 40  # rows, or up to twice as many


@dataclass(eq=False)
class Vertex:
    width: int  # with the room that it needs beside it
    is_bend: bool = False  # a place where a longer edge passes through the row
    above: list[Vertex] = field(default_factory=list)
    below: list[Vertex] = field(default_factory=list)
    place: int = 0  # its number in the row

    def behind(self, downwards: bool) -> list[Vertex]:
        """The neighbours that a sweep has just passed."""
        return self.above if downwards else self.below


Rows = list[list[Vertex]]
Link = tuple[Vertex, Vertex]


def positions(rows: Rows) -> dict[Vertex, int]:
    """The x of each vertex's centre."""
    _untangle(rows)
    barred = _barred_links(rows)
    xs: dict[Vertex, int] = {}
    for band in _bands(rows):
        xs |= _centred(band, barred)
    return xs


def _bands(rows: Rows) -> Iterator[Rows]:
    """Placed in one piece, a deep model would step sideways with each of its blocks."""
    first = 0
    while len(rows) - first > 2 * BAND:
        cuts = range(first + BAND, first + 2 * BAND)
        narrowest = min(cuts, key=lambda cut: sum(len(vertex.above) for vertex in rows[cut]))
        yield rows[first:narrowest]
        first = narrowest
    yield rows[first:]


def _centred(rows: Rows, barred: set[Link]) -> dict[Vertex, int]:
    vertices = [vertex for row in rows for vertex in row]
    candidates = []
    for downwards in (True, False):
        for side in (1, -1):
            turned = [row[::side] for row in (rows if downwards else rows[::-1])]
            heads = _line_up(turned, downwards, side, barred)
            packed = _pack(turned, heads)
            candidates.append([side * packed[heads[vertex]] for vertex in vertices])
    xs = np.array(candidates)
    xs = xs - np.median(xs, axis=1, keepdims=True)
    middle = np.floor(np.median(xs, axis=0)).astype(int)
    return dict(zip(vertices, middle.tolist(), strict=True))


def _untangle(rows: Rows) -> None:
    for row in rows:
        _number(row)
    for _ in range(SWEEPS):
        for row in reversed(rows):
            _sort(row, downwards=False)
        for row in rows:
            _sort(row, downwards=True)


def _number(row: list[Vertex]) -> None:
    for place, vertex in enumerate(row):
        vertex.place = place


def _sort(row: list[Vertex], downwards: bool) -> None:
    """By the mean place of the neighbours. A vertex without any stays where it is."""

    def barycentre(vertex: Vertex) -> float:
        neighbours = vertex.behind(downwards)
        return sum(neighbour.place for neighbour in neighbours) / len(neighbours)

    movable = [vertex for vertex in row if vertex.behind(downwards)]
    for slot, vertex in zip(movable, sorted(movable, key=barycentre), strict=True):
        row[slot.place] = vertex
    _number(row)


def _barred_links(rows: Rows) -> set[Link]:
    """Those that may not be made upright, each both ways: long edges and the trunk come first."""
    barred = {*_side_branches(rows, downwards=True), *_side_branches(rows[::-1], downwards=False)}
    for row in rows:
        barred.update(_crossing_from(row, side=1), _crossing_from(row[::-1], side=-1))
    return barred | {(second, first) for first, second in barred}


def _side_branches(rows: Rows, downwards: bool) -> Iterator[Link]:
    """The links to a branch that ends sooner than its siblings, such as a block's own output."""
    origins: dict[Vertex, int] = {}  # the first row from which each can be reached
    for number, row in enumerate(rows):
        for vertex in row:
            neighbours = vertex.behind(downwards)
            origin = min((origins[other] for other in neighbours), default=number)
            origins[vertex] = origin
            yield from ((other, vertex) for other in neighbours if origins[other] > origin)


def _crossing_from(row: list[Vertex], side: int) -> Iterator[Link]:
    wall = -np.inf  # where the latest long edge comes from
    for vertex in row:
        if vertex.is_bend and vertex.above[0].is_bend:
            wall = side * vertex.above[0].place
        else:
            yield from ((upper, vertex) for upper in vertex.above if side * upper.place < wall)


def _line_up(rows: Rows, downwards: bool, side: int, barred: set[Link]) -> dict[Vertex, Vertex]:
    """For each vertex, the first of those that stand in one line with it."""
    heads = {vertex: vertex for vertex in rows[0]}
    for row in rows[1:]:
        taken = -np.inf
        for vertex in row:
            heads[vertex] = vertex
            neighbours = [n for n in vertex.behind(downwards) if (n, vertex) not in barred]
            neighbours.sort(key=lambda neighbour: side * neighbour.place)
            count = len(neighbours)
            for median in neighbours[(count - 1) // 2 : count // 2 + 1]:
                if side * median.place > taken:
                    heads[vertex] = heads[median]
                    taken = side * median.place
                    break
    return heads


def _pack(rows: Rows, heads: dict[Vertex, Vertex]) -> dict[Vertex, float]:
    """The x of each line: as far back as it can go, and then up to the lines after it."""
    before: dict[Vertex, dict[Vertex, float]] = {head: {} for head in heads.values()}
    after: dict[Vertex, dict[Vertex, float]] = defaultdict(dict)
    for row in rows:
        for first, second in pairwise(row):
            gaps = before[heads[second]]
            gap = max((first.width + second.width) / 2, gaps.get(heads[first], 0))
            gaps[heads[first]] = after[heads[first]][heads[second]] = gap

    lines = list(TopologicalSorter(before).static_order())
    xs: dict[Vertex, float] = {}
    for line in lines:
        xs[line] = max((xs[other] + gap for other, gap in before[line].items()), default=0)
    for line in reversed(lines):
        xs[line] = min((xs[other] - gap for other, gap in after[line].items()), default=xs[line])
    return xs
