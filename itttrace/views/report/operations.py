"""The original operations of the busiest models, which the layer table and the graphs both show."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

from itttrace.analysis import Analysis
from itttrace.errors import Error
from itttrace.tables.ops import ops

MOST_MODELS = 8


@dataclass(frozen=True)
class Operation:
    """Part of a row of the table `ops`."""

    name: str
    type: str
    inputs: list[str]  # the operations that feed it
    input_shapes: str
    output_shapes: str
    flops: int | None
    iops: int | None
    fate: str
    layer: str | None  # that does its work


Operations = dict[str, list[Operation]]  # by model, the busiest first; empty without its graph


def operations(analysis: Analysis) -> Operations:
    return {model: _of_model(analysis, model) for model in analysis.busiest_models[:MOST_MODELS]}


def _of_model(analysis: Analysis, model: str) -> list[Operation]:
    try:
        frame = ops(analysis, model).frame
    except Error:
        return []  # the notes of the layer table give the reason
    rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
    return [_operation(row) for row in rows]


def _operation(row: dict[Any, Any]) -> Operation:
    return Operation(
        name=row["op"],
        type=row["type"],
        inputs=json.loads(row["inputs"]),
        input_shapes=row["input_shapes"],
        output_shapes=row["output_shapes"],
        flops=row["flops"],
        iops=row["iops"],
        fate=row["fate"] or "",
        layer=row["layer"],
    )
