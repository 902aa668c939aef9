"""Where a graph's nodes and edges go: in rows, with every edge pointing down.

The edges that reach across the model, like a mask's, are left out.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from itttrace.render.html.columns import Rows, Vertex, positions

# In pixels.
WIDTH = 144  # of a node
HEIGHT = 36
GAP = 22  # between rows
SPACE = 12  # between neighbours in a row

FAR = 60  # rows: a longer edge is not routed
HUB = 8  # a node with more consumers is one
FAR_FROM_HUB = 3  # rows


class Edge(NamedTuple):
    source: int
    target: int


class Point(NamedTuple):
    x: int
    y: int


Route = list[Point]  # a chain of cubic Bézier curves


@dataclass(frozen=True)
class Layout:
    width: int
    height: int
    centres: list[Point]
    routes: dict[Edge, Route]
    far: list[Edge]  # not routed


def layout(inputs: Sequence[Sequence[int]]) -> Layout:
    """`inputs` has, for each node, the earlier nodes that feed it."""
    rows = _rows(inputs)
    edges = _edges(inputs)
    far = _far_edges(edges, rows)

    nodes = [Vertex(WIDTH + SPACE) for _ in inputs]
    paths = {edge: _path(edge, nodes, rows) for edge in edges if edge not in far}
    grid: Rows = [[] for _ in range(max(rows) + 1)]
    for node, row in zip(nodes, rows, strict=True):
        grid[row].append(node)
    for edge, path in paths.items():
        for row, bend in enumerate(path[1:-1], rows[edge.source] + 1):
            grid[row].append(bend)

    xs = positions(grid)
    left = min(x - vertex.width // 2 for vertex, x in xs.items())
    right = max(x + vertex.width // 2 for vertex, x in xs.items())
    centres = {
        vertex: Point(xs[vertex] - left, number * (HEIGHT + GAP) + HEIGHT // 2)
        for number, row in enumerate(grid)
        for vertex in row
    }
    return Layout(
        width=right - left,
        height=len(grid) * (HEIGHT + GAP) - GAP,
        centres=[centres[node] for node in nodes],
        routes={edge: _route([centres[step] for step in path]) for edge, path in paths.items()},
        far=sorted(far),
    )


def _rows(inputs: Sequence[Sequence[int]]) -> list[int]:
    """Each node just above its first consumer: what prepares a block's inputs stays near it."""
    rows: list[int] = []
    for sources in inputs:
        rows.append(1 + max((rows[source] for source in sources), default=-1))
    lowest: dict[int, int] = {}  # the row that each node can sink to
    for node in reversed(range(len(inputs))):
        rows[node] = lowest.get(node, rows[node])
        above = rows[node] - 1
        for source in inputs[node]:
            lowest[source] = min(lowest.get(source, above), above)
    return rows


def _edges(inputs: Sequence[Sequence[int]]) -> list[Edge]:
    """One for each pair, though an operation may take the same input twice."""
    edges = (Edge(source, node) for node, sources in enumerate(inputs) for source in sources)
    return list(dict.fromkeys(edges))


def _far_edges(edges: list[Edge], rows: list[int]) -> set[Edge]:
    consumers = Counter(edge.source for edge in edges)
    far = set()
    for edge in edges:
        longest = FAR_FROM_HUB if consumers[edge.source] > HUB else FAR
        if rows[edge.target] - rows[edge.source] > longest:
            far.add(edge)
    return far


def _path(edge: Edge, nodes: list[Vertex], rows: list[int]) -> list[Vertex]:
    """Link the edge's ends, through a bend in each row between them."""
    bends = [Vertex(SPACE, is_bend=True) for _ in range(rows[edge.source] + 1, rows[edge.target])]
    path = [nodes[edge.source], *bends, nodes[edge.target]]
    for upper, lower in pairwise(path):
        upper.below.append(lower)
        lower.above.append(upper)
    return path


def _route(centres: list[Point]) -> Route:
    """Upright through each row, so that it touches no node, and sideways only in the gaps."""
    first, *_, last = centres
    corners = [Point(first.x, first.y + HEIGHT // 2)]
    for upper, lower in pairwise(centres):
        if upper.x != lower.x:
            corners.append(Point(upper.x, upper.y + HEIGHT // 2))
            corners.append(Point(lower.x, lower.y - HEIGHT // 2))
    corners.append(Point(last.x, last.y - HEIGHT // 2))

    route = corners[:1]
    for start, end in pairwise(dict.fromkeys(corners)):
        halfway = (start.y + end.y) // 2
        route += [Point(start.x, halfway), Point(end.x, halfway), end]
    return route
