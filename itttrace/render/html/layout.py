"""Where a graph's nodes and edges go. Graphviz's dot decides, and sees only numbers, never a name.

dot's time grows faster than the square of a graph's depth, and a language model is a thousand
operations deep. So it gets the graph in bands, which are then stacked, and without the edges that
reach across the model, like a mask's.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

# In pixels, which are dot's points.
WIDTH = 144  # of a node
HEIGHT = 36
GAP = 22  # between rows
INCH = 72

BAND = 300  # nodes
FAR = 60  # rows: a longer edge is not routed
HUB = 8  # a node with more consumers is one
FAR_FROM_HUB = 3  # rows
SETTINGS = (
    f"nslimit=4; mclimit=0.5; nodesep=0.15; ranksep={GAP / INCH:.3f};"
    "edge [arrowhead=none, dir=none];"
    f'node [label="", shape=box, fixedsize=true, width={WIDTH / INCH}, height={HEIGHT / INCH}];'
)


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


@dataclass(frozen=True)
class _Band:
    centres: dict[int, Point]
    routes: dict[Edge, Route]
    bottom: int


def layout(inputs: Sequence[Sequence[int]]) -> Layout:
    """`inputs` has, for each node, the earlier nodes that feed it."""
    rows = _rows(inputs)
    edges = _edges(inputs)
    far = _far_edges(edges, rows)
    near = [edge for edge in edges if edge not in far]

    nodes = range(len(inputs))
    top_down = sorted(nodes, key=rows.__getitem__)
    centres: dict[int, Point] = {}
    within_bands: dict[Edge, Route] = {}
    top = 0
    for first in range(0, len(top_down), BAND):
        band = _band(top_down[first : first + BAND], near, top)
        centres |= band.centres
        within_bands |= band.routes
        top = band.bottom + GAP
    routes = {edge: within_bands.get(edge) or _between_bands(edge, centres) for edge in near}

    left, right = _extent(centres, routes)
    return Layout(
        width=right - left,
        height=top - GAP,
        centres=_shifted([centres[node] for node in nodes], -left),
        routes={edge: _shifted(route, -left) for edge, route in routes.items()},
        far=sorted(far),
    )


def _rows(inputs: Sequence[Sequence[int]]) -> list[int]:
    """Each node just above its first consumer: what prepares a block's inputs joins its band."""
    rows: list[int] = []
    for sources in inputs:
        rows.append(1 + max((rows[source] for source in sources), default=0))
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


def _band(nodes: list[int], edges: list[Edge], top: int) -> _Band:
    """Placed below `top`, with its median node at x = 0."""
    graph = _run_dot(nodes, edges)
    _left, _bottom, _width, height = _numbers(graph.graph_attr["bb"])
    bottom = top + round(height)
    positions = {int(node): node.attr["pos"] for node in graph.nodes()}
    xs = sorted(x for x, _ in map(_numbers, positions.values()))
    middle = xs[len(xs) // 2]

    def point(position: str) -> Point:
        x, y = _numbers(position)
        return Point(round(x - middle), round(bottom - y))  # dot's y points up

    routes = {}
    for edge in graph.edges():
        source, target = edge
        spline = edge.attr["pos"] or ""
        routes[Edge(int(source), int(target))] = [point(position) for position in spline.split()]
    return _Band({node: point(position) for node, position in positions.items()}, routes, bottom)


def _run_dot(nodes: list[int], edges: list[Edge]) -> Any:
    import pygraphviz  # slow to load, and many pages have no graph

    inside = set(nodes)
    statements = [str(node) for node in sorted(nodes)]
    statements += [f"{edge.source} -> {edge.target}" for edge in edges if inside.issuperset(edge)]
    graph = pygraphviz.AGraph(string=f"digraph {{ {SETTINGS} {'; '.join(statements)} }}")
    graph.layout("dot")
    return graph


def _numbers(attribute: str) -> list[float]:
    return [float(number) for number in attribute.split(",")]


def _between_bands(edge: Edge, centres: dict[int, Point]) -> Route:
    source = centres[edge.source]
    target = centres[edge.target]
    start = Point(source.x, source.y + HEIGHT // 2)
    end = Point(target.x, target.y - HEIGHT // 2)
    halfway = (start.y + end.y) // 2
    return [start, Point(start.x, halfway), Point(end.x, halfway), end]


def _extent(centres: dict[int, Point], routes: dict[Edge, Route]) -> tuple[int, int]:
    """The leftmost and the rightmost x of all that is drawn."""
    xs = [centre.x - WIDTH // 2 for centre in centres.values()]
    xs += [centre.x + WIDTH // 2 for centre in centres.values()]
    xs += [point.x for route in routes.values() for point in route]
    return min(xs), max(xs)


def _shifted(points: list[Point], dx: int) -> list[Point]:
    return [Point(point.x + dx, point.y) for point in points]
