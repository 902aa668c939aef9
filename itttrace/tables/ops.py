"""A row for each operation of the model as its author wrote it: its cost, and what became of it."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from itttrace.analysis import Analysis
from itttrace.analysis.layers import devices
from itttrace.analysis.layers.compiled_ops import CompiledOp, CompiledOps
from itttrace.analysis.layers.workloads import Workload
from itttrace.errors import Error
from itttrace.graph import Op, Sizes, Tensor, costs
from itttrace.graph.shapes import spell
from itttrace.graph.suggestions import nearest
from itttrace.tables import source_graphs
from itttrace.tables.selection import matcher
from itttrace.tables.table import Table
from itttrace.trace.facts import Model

COLUMNS: dict[str, Any] = {
    "model": object,
    "op": object,
    "type": object,
    "precision": object,
    "input_shapes": object,
    "output_shapes": object,
    "macs": "Int64",
    "flops": "Int64",
    "iops": "Int64",
    "params": "Int64",
    "weight_bytes": "Int64",
    "input_bytes": "Int64",
    "output_bytes": "Int64",
    "live_bytes": "Int64",
    "sparsity": float,
    "requested": object,
    "device": object,
    "fallback": "boolean",
    "fate": object,
    "layer": object,
    "recovered": "boolean",
    "inserted": object,
    "inputs": object,
}


def ops(analysis: Analysis, model: str | None = None, name: str | None = None) -> Table:
    """In the order of the graph. `name` keeps those whose name, type or layer has it."""
    known = source_graphs.chosen_workloads(analysis, model)
    rows: list[dict[str, Any]] = []
    notes = source_graphs.notes_on_models_left_out(known)
    for workload in known.workloads:
        compiled = CompiledOps(workload, analysis.layers)
        rows += _rows(workload, compiled)
        notes += _note_on_inserted_layers(workload.label, compiled)
        notes += source_graphs.notes_on_counts(workload)
    frame = source_graphs.frame_of_counts(rows, COLUMNS)
    if name is not None:
        frame = _named(frame, name)
    brief = _brief(frame)
    if len(known.workloads) > 1:
        brief.insert(0, "model")
    return Table(frame, brief, notes)


def _rows(workload: Workload, compiled: CompiledOps) -> Iterator[dict[str, Any]]:
    arithmetic = costs.arithmetic(workload.graph, workload.usual_sizes)
    live_bytes = costs.memory(workload.graph, workload.usual_sizes).live
    for op in workload.graph.operations:
        row = _as_written(workload, op) | _as_compiled(workload.model, compiled[op])
        row["live_bytes"] = live_bytes.get(op)
        if counts := arithmetic[op]:
            row.update(macs=counts.macs, flops=counts.flops, iops=counts.iops)
        yield row


def _as_written(workload: Workload, op: Op) -> dict[str, Any]:
    sizes = workload.usual_sizes
    weights = costs.own_weights(workload.graph, op)
    read, written = costs.activations(workload.graph, op)
    producers = [tensor.op.name for tensor in op.inputs if tensor.op.type != "Constant"]
    return {
        "model": workload.label,
        "op": op.name,
        "type": op.type,
        "precision": op.outputs[0].type if op.outputs else None,
        "input_shapes": _shapes(op.inputs, sizes),
        "output_shapes": _shapes(written or op.outputs, sizes),
        "params": costs.parameters(weights),
        "weight_bytes": costs.weight_bytes(weights),
        "input_bytes": costs.tensor_bytes(read, sizes),
        "output_bytes": costs.tensor_bytes(written, sizes),
        "sparsity": source_graphs.share_of_zeros(workload.graph, weights),
        "inputs": _json_list(dict.fromkeys(producers)),
    }


def _as_compiled(model: Model, op: CompiledOp) -> dict[str, Any]:
    return {
        "requested": model.device or None,
        "device": op.device or None,
        "fallback": devices.is_fallback(model, op.device),
        "fate": op.fate,
        "layer": op.layer,
        "recovered": op.recovered,
        "inserted": _json_list(op.inserted) if op.inserted else None,
    }


def _shapes(tensors: Iterable[Tensor], sizes: Sizes) -> str:
    return ",".join(spell(sizes.get(tensor, tensor.shape)) for tensor in tensors)


def _json_list(names: Iterable[str]) -> str:
    """A name may hold any separator."""
    return json.dumps(list(names), ensure_ascii=False)


def _note_on_inserted_layers(label: str, compiled: CompiledOps) -> Iterator[str]:
    counts = Counter(layer.type or "unknown" for layer in compiled.inserted_layers())
    if counts:
        kinds = ", ".join(f"{count} {kind}" for kind, count in sorted(counts.items()))
        yield f"In {label}, the runtime inserted layers of its own: {kinds}."


def _named(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    has_name = frame["op"].str.lower().map(matcher(name.lower())).astype(bool)
    has_type = frame["type"].str.lower() == name.lower()
    is_wanted = has_name | has_type | (frame["layer"] == name)
    if not is_wanted.any():
        similar = nearest(name, list(frame["op"]))
        raise Error(f"there is no operation {name!r}: the nearest are {similar}")
    return frame[is_wanted].reset_index(drop=True)


def _brief(frame: pd.DataFrame) -> list[str]:
    operations = ["flops", "iops"] if frame["iops"].any() else ["flops"]
    was_compiled = frame["requested"].notna().any() or frame["layer"].notna().any()
    if not was_compiled:
        return ["op", "type", "output_shapes", *operations, "params", "weight_bytes", "live_bytes"]
    if frame["fallback"].any():
        return ["op", "type", *operations, "device", "fate", "layer"]
    return ["op", "type", *operations, "fate", "layer"]
