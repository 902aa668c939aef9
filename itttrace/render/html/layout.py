"""Where a graph's nodes and edges go. Graphviz's dot decides, and sees only numbers, never a name.

dot's time grows faster than the square of a graph's depth, and a language model is a thousand operations deep. So it
gets the graph in bands, which are then stacked, and without the edges that reach across the model, like a mask's.
"""

from __future__ import annotations

from collections import Counter
from typing import Any, TypedDict

WIDTH, HEIGHT, GAP = 144, 36, 22  # of a node and between rows, in pixels, which are dot's points
BAND = 300  # nodes
FAR = 60  # rows
HUB = 8  # consumers
SETTINGS = (
    f"nslimit=4; mclimit=0.5; nodesep=0.15; ranksep={GAP / 72:.3f}; edge [arrowhead=none, dir=none];"
    f'node [label="", shape=box, fixedsize=true, width={WIDTH / 72}, height={HEIGHT / 72}];'
)

Edge = tuple[int, int]


class Layout(TypedDict):
    box: tuple[int, int]  # the size of a node
    size: tuple[int, int]
    centres: list[tuple[int, int]]
    routes: list[list[int]]  # source, target, then x and y of the points of a chain of cubic Bézier curves
    far: list[Edge]  # not routed


def layout(inputs: list[list[int]]) -> Layout:
    """`inputs` has, for each node, the earlier nodes that feed it."""
    edges = [(source, node) for node, sources in enumerate(inputs) for source in dict.fromkeys(sources)]
    rows, consumers = _rows(inputs), Counter(source for source, _ in edges)
    far = {(a, b) for a, b in edges if rows[b] - rows[a] > (3 if consumers[a] > HUB else FAR)}
    near = [edge for edge in edges if edge not in far]
    order = sorted(range(len(inputs)), key=rows.__getitem__)
    centres: dict[int, tuple[int, int]] = {}
    routes: dict[Edge, list[tuple[int, int]]] = {}
    top = 0
    for first in range(0, len(order), BAND):
        top = _place(order[first : first + BAND], near, top, centres, routes) + GAP
    for source, target in set(near) - routes.keys():  # from one band to the next
        (x0, y0), (x1, y1) = centres[source], centres[target]
        y0, y1 = y0 + HEIGHT // 2, y1 - HEIGHT // 2
        routes[source, target] = [(x0, y0), (x0, (y0 + y1) // 2), (x1, (y0 + y1) // 2), (x1, y1)]
    xs = [x + side * WIDTH // 2 for x, _ in centres.values() for side in (-1, 1)]
    xs += [x for route in routes.values() for x, _ in route]
    left = min(xs)
    return {
        "box": (WIDTH, HEIGHT),
        "size": (max(xs) - left, top - GAP),
        "centres": [(centres[node][0] - left, centres[node][1]) for node in range(len(inputs))],
        "routes": [[*edge, *(at for x, y in routes[edge] for at in (x - left, y))] for edge in near],
        "far": sorted(far),
    }


def _rows(inputs: list[list[int]]) -> list[int]:
    """Each node just above its first consumer, so that what prepares a block's inputs lands in that block's band."""
    rows: list[int] = []
    for sources in inputs:
        rows.append(1 + max((rows[source] for source in sources), default=0))
    latest: dict[int, int] = {}
    for node in reversed(range(len(inputs))):
        rows[node] = latest.get(node, rows[node])
        for source in inputs[node]:
            latest[source] = min(latest.get(source, rows[node]), rows[node] - 1)
    return rows


def _place(
    band: list[int],
    edges: list[Edge],
    top: int,
    centres: dict[int, tuple[int, int]],
    routes: dict[Edge, list[tuple[int, int]]],
) -> int:
    """Adds the band below `top`, with its median node at x = 0, and returns where it ends."""
    import pygraphviz

    inside = set(band)
    statements = [*map(str, sorted(band)), *(f"{a} -> {b}" for a, b in edges if a in inside and b in inside)]
    graph: Any = pygraphviz.AGraph(string=f"digraph {{ {SETTINGS} {'; '.join(statements)} }}")
    graph.layout("dot")
    bottom = top + round(float(graph.graph_attr["bb"].split(",")[3]))
    middle = sorted(float(node.attr["pos"].split(",")[0]) for node in graph.nodes())[len(band) // 2]

    def point(position: str) -> tuple[int, int]:
        x, y = map(float, position.split(","))
        return round(x - middle), round(bottom - y)

    centres.update({int(node): point(node.attr["pos"]) for node in graph.nodes()})
    for edge in graph.edges():
        if positions := (edge.attr["pos"] or "").split():
            routes[int(edge[0]), int(edge[1])] = [*map(point, positions)]
    return bottom
