"""The graphs, laid out, as graphs.js reads them."""

from __future__ import annotations

from itertools import chain
from typing import NamedTuple, TypedDict

from itttrace.render.html.grids import text
from itttrace.render.html.layout import HEIGHT, WIDTH, Edge, Point, layout
from itttrace.views.report.graphs import Graphs, ModelGraphs, Node

SHARE_DECIMALS = 6


class NodeData(NamedTuple):
    name: str
    type: str
    fate: str
    row: int | None
    share: float | None


class PaneData(TypedDict):
    nodes: list[NodeData]
    box: tuple[int, int]  # the size of a node
    size: tuple[int, int]
    centres: list[Point]
    routes: list[list[int]]  # source, target, then x and y of each point
    far: list[Edge]


class ModelData(TypedDict, total=False):
    model: str
    runtime: PaneData
    original: PaneData


class GraphsData(TypedDict):
    models: list[ModelData]
    notes: list[str]


def graphs_data(graphs: Graphs) -> GraphsData:
    return GraphsData(models=[_model(model) for model in graphs.models], notes=graphs.notes)


def _model(graphs: ModelGraphs) -> ModelData:
    data = ModelData(model=text(graphs.model))
    if graphs.runtime:
        data["runtime"] = _pane(graphs.runtime)
    if graphs.original:
        data["original"] = _pane(graphs.original)
    return data


def _pane(nodes: list[Node]) -> PaneData:
    placed = layout([node.inputs for node in nodes])
    return PaneData(
        nodes=[_node(node) for node in nodes],
        box=(WIDTH, HEIGHT),
        size=(placed.width, placed.height),
        centres=placed.centres,
        routes=[list(chain(edge, *points)) for edge, points in placed.routes.items()],
        far=placed.far,
    )


def _node(node: Node) -> NodeData:
    share = None if node.share is None else round(node.share, SHARE_DECIMALS)
    return NodeData(text(node.name), text(node.type), text(node.fate), node.row, share)
