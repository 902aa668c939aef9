"""The layer table as layers.js reads it, and the colours of the bars above it."""

from __future__ import annotations

from typing import TypedDict

from itttrace.render import palette
from itttrace.render.cells import cell
from itttrace.render.html.grids import Grid, grid, text
from itttrace.tables.table import Table
from itttrace.views.report.layers import LayerDetail, Layers, Tensors
from itttrace.views.report.operations import Operation
from itttrace.views.report.shares import Breakdown, Share


class LayersData(TypedDict):
    """Each list has an entry for each row of the grid."""

    grid: Grid
    colours: list[str]
    times: dict[str, list[str]]  # by title
    costs: dict[str, list[str]]
    tensors: list[list[str]]  # the inputs and the outputs
    ops: list[list[list[str]]]  # the cells of a small table


def layers_data(layers: Layers) -> LayersData:
    return LayersData(
        grid=grid(layers.table),
        colours=[palette.type_colour(detail.type) for detail in layers.details],
        times=_cells_by_title(layers.times),
        costs=_cells_by_title(layers.costs),
        tensors=[_tensor_cells(detail.tensors) for detail in layers.details],
        ops=[_operation_table(detail) for detail in layers.details],
    )


def bar_colour(share: Share, breakdown: Breakdown) -> str:
    if not breakdown.of_types:
        return palette.BLUE
    return palette.GREY if share.is_rest else palette.type_colour(share.name)


def _cells_by_title(table: Table) -> dict[str, list[str]]:
    return {column["title"]: column["cells"] for column in grid(table)["columns"]}


def _tensor_cells(tensors: Tensors | None) -> list[str]:
    if tensors is None:
        return []
    return [text(tensors.inputs), text(tensors.outputs)]


def _operation_table(detail: LayerDetail) -> list[list[str]]:
    if detail.operations:
        return [_operation_cells(operation) for operation in detail.operations]
    return [[text(name)] for name in detail.fused]


def _operation_cells(operation: Operation) -> list[str]:
    """A count of 0 is left empty, and the script leaves out a column that is all empty."""
    return [
        text(operation.name),
        text(operation.type),
        cell("input_shapes", operation.input_shapes),
        cell("output_shapes", operation.output_shapes),
        cell("flops", operation.flops or None),
        cell("iops", operation.iops or None),
    ]
