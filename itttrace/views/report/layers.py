"""The layer table, and what each of its rows expands to."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from itttrace.analysis import Analysis
from itttrace.analysis.layers.timings import FROM_DEVICE
from itttrace.errors import Unavailable
from itttrace.graph.shapes import spell
from itttrace.tables.layers import layers
from itttrace.tables.table import Table
from itttrace.views.report.excerpts import excerpt
from itttrace.views.report.operations import Operation, Operations
from itttrace.views.report.shares import arithmetic_precisions

MOST_LAYERS = 4000
TIMES = ["model", "device", "source", "first_ns", "mean_ns", "self_ns"]
COSTS = [
    *("flops", "iops", "weight_bytes", "input_bytes", "output_bytes"),
    *("intensity", "gbytes_per_s"),
]
ABSENT_INPUT = (0,)  # the shape that OpenVINO gives a bias which is not there


@dataclass(frozen=True)
class Tensors:
    """As in "f32[1,3,224,224] f32[64,3,7,7]"."""

    inputs: str
    outputs: str


@dataclass(frozen=True)
class LayerDetail:
    type: str
    tensors: Tensors | None  # None if the layer is not in a runtime graph
    operations: list[Operation]  # empty without the original graph
    fused: list[str]  # the names of its operations, as the runtime graph gives them


@dataclass(frozen=True)
class Layers:
    """Each has the same rows."""

    table: Table
    times: Table
    costs: Table
    details: list[LayerDetail]


def layer_table(analysis: Analysis, operations: Operations) -> Layers | None:
    trace = analysis.trace
    if not analysis.models:
        if trace.labels or trace.run.is_own:
            raise Unavailable("the trace shows no OpenVINO model being compiled or run")
        return None
    whole = layers(analysis)
    if not len(whole):
        if trace.run.detail == "stages":
            raise Unavailable("the run had --detail stages")
        raise Unavailable("no layer was timed")

    notes = [*whole.notes, *_notes(analysis)]
    shown = excerpt(Table(whole.frame, _columns(whole.frame), notes), MOST_LAYERS, "layers")
    return Layers(
        table=shown,
        times=Table(shown.frame, TIMES),
        costs=Table(shown.frame, COSTS),
        details=list(_details(analysis, shown.frame, operations)),
    )


def row_numbers(analysis: Analysis, on_device: bool | None = None) -> dict[tuple[str, str], int]:
    """By model and layer, the row of the page's table: what the timeline and the graphs link to.

    Under AUTO a layer has a row for each device. Unless `on_device` chooses, the larger is given.
    """
    shown = analysis.layers.head(MOST_LAYERS).reset_index(drop=True)
    if on_device is not None:
        shown = shown[(shown["source"] == FROM_DEVICE) == on_device]
    shown = shown.drop_duplicates(["model", "layer"])
    keys = zip(shown["model"], shown["layer"], strict=True)
    return dict(zip(keys, shown.index.tolist(), strict=True))


def _columns(frame: pd.DataFrame) -> list[str]:
    usual_time = "p50_ns" if frame["p50_ns"].notna().any() else "mean_ns"
    columns = ["model"] if frame["model"].nunique() > 1 else []
    columns += ["layer", "type"]
    if frame["device"].nunique() > 1:
        columns.append("device")
    columns += ["kernel", "precision", "count"]
    return [*columns, usual_time, "p99_ns", "total_ns", "share", "gflops_per_s"]


def _notes(analysis: Analysis) -> Iterator[str]:
    if len(analysis.shapes) > len(analysis.models):
        yield (
            "Where shapes vary, a layer's cost is the mean, and its operations' that of one shape."
        )
    if arithmetic_precisions(analysis) != analysis.layers["precision"].tolist():
        yield "For a layer with compressed weights, OpenVINO gives the precision of the weights."


def _details(
    analysis: Analysis, shown: pd.DataFrame, operations: Operations
) -> Iterator[LayerDetail]:
    members = defaultdict(list)
    for model, own in operations.items():
        for operation in own:
            members[model, operation.layer].append(operation)

    for model, layer, kind in shown[["model", "layer", "type"]].itertuples(index=False):
        node = analysis.models[model].runtime.get(layer)
        if node is None:
            yield LayerDetail(kind, None, members[model, layer], fused=[])
            continue
        tensors = Tensors(
            inputs=_spelled(node.input_precisions, node.input_shapes),
            outputs=_spelled(node.output_precisions, node.output_shapes),
        )
        fused = [name for name in node.fused if name]
        yield LayerDetail(kind, tensors, members[model, layer], fused)


def _spelled(precisions: tuple[str, ...], shapes: tuple[tuple[int, ...], ...]) -> str:
    ports = zip(precisions, shapes, strict=False)
    return " ".join(kind + spell(shape) for kind, shape in ports if shape != ABSENT_INPUT)
