"""The tables of the model as its author wrote it: each operation's cost and fate, and their totals."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable
from typing import Any

import pandas as pd

from itttrace import units
from itttrace.errors import Error, Unavailable
from itttrace.graph import Op, Sizes, Tensor, costs, sparsity
from itttrace.graph.formulas import FORMULAS, MOVES
from itttrace.graph.model_files import nearest
from itttrace.graph.shapes import spell, spell_all
from itttrace.graph.weights import Weight, roles
from itttrace.old_analysis import devices
from itttrace.old_analysis.layers import timings
from itttrace.old_analysis.models import by_label
from itttrace.old_analysis.selection import chosen_models, matcher
from itttrace.old_analysis.workloads import Workload, workloads
from itttrace.trace import Trace
from itttrace.trace.facts import RuntimeLayer
from itttrace.vocabulary import NOT_LAYERS

ARITHMETIC = ("macs", "flops", "iops")
OPS: dict[str, Any] = {
    **dict.fromkeys(("model", "op", "type", "precision", "input_shapes", "output_shapes"), object),
    **dict.fromkeys((*ARITHMETIC, "params", "weight_bytes", "input_bytes", "output_bytes", "live_bytes"), "Int64"),
    "sparsity": float,
    **dict.fromkeys(("requested", "device"), object),
    "fallback": "boolean",
    **dict.fromkeys(("fate", "layer"), object),
    "recovered": "boolean",
    **dict.fromkeys(("inserted", "inputs"), object),
}
TOTALS: dict[str, Any] = {
    **dict.fromkeys(("model", "shape"), object),
    **dict.fromkeys(("ops", *ARITHMETIC, "params", "weight_bytes", "min_memory_bytes", "max_memory_bytes"), "Int64"),
    **dict.fromkeys(("sparsity", "coverage"), float),
    "unknown": object,
}


def ops(trace: Trace, model: str | None = None, name: str | None = None) -> pd.DataFrame:
    """A row for each operation, in the order of the graph. `name` keeps those whose name, type or layer has it."""
    loads, notes = _workloads(trace, model)
    rows: list[dict[str, Any]] = []
    for load in loads:
        own = _costs(load)
        notes += _add_fates(trace, load, own) + _notes(load)
        rows += own.values()
    table = _table(rows, OPS)
    if name is not None:
        table = _named(table, name)
    brief = ["op", "type", "output_shapes", "flops", "iops", "params", "weight_bytes", "live_bytes"]
    if table["requested"].notna().any() or table["layer"].notna().any():
        brief = ["op", "type", "flops", "iops", *["device"] * bool(table["fallback"].any()), "fate", "layer"]
    if not table["iops"].any():
        brief.remove("iops")
    table.attrs = {"brief": ["model"] * (len(loads) > 1) + brief, "notes": notes}
    return table


def totals(
    trace: Trace, model: str | None = None, ignore_first_conv: bool = False, ignore_fc: bool = False
) -> pd.DataFrame:
    """The two flags leave those layers out of `sparsity`, since pruning usually spares them."""
    loads, notes = _workloads(trace, model)
    rows = []
    for load in loads:
        graph, sizes = load.graph, load.usual_sizes
        arithmetic, memory = costs.arithmetic(graph, sizes), costs.memory(graph, sizes)
        executed = [op for op in graph.operations if op not in roles(graph).constant]
        unknown = [op.type for op in executed if arithmetic[op] is None]
        spared = sparsity.spared(graph, ignore_first_conv, ignore_fc)
        weights = {op: costs.own_weights(graph, op) for op in graph.ops}
        rows.append(
            {
                "model": load.label,
                "shape": spell_all(load.usual),
                "ops": len(graph.operations),
                **vars(costs.total(arithmetic[op] for op in executed)),
                "params": sum(map(costs.parameters, weights.values())),
                "weight_bytes": sum(map(costs.weight_bytes, weights.values())),
                "min_memory_bytes": memory.least,
                "max_memory_bytes": memory.most,
                "sparsity": _sparsity(load, [one for op in graph.ops if op not in spared for one in weights[op]]),
                "coverage": 1 - len(unknown) / max(len(executed), 1),
                "unknown": ",".join(sorted(set(unknown))) or None,
            }
        )
        notes += _notes(load)
    table = _table(rows, TOTALS)
    table.attrs = {"brief": [name for name in TOTALS if name not in ("shape", "ops", "unknown")], "notes": notes}
    return table


def _table(rows: list[dict[str, Any]], columns: dict[str, Any]) -> pd.DataFrame:
    if any(isinstance(value, int) and value >= 2**63 for row in rows for value in row.values()):
        raise Error("at this input shape the counts pass 2^63: choose a smaller --shape")
    return pd.DataFrame(rows, columns=list(columns), dtype=object).astype(columns)


def _workloads(trace: Trace, model: str | None) -> tuple[list[Workload], list[str]]:
    loads, problems = workloads(trace, list(by_label(trace)) if model is None else chosen_models(trace, model))
    if not loads:
        raise Unavailable(problems[0] if problems else "the result holds no model: for a file, use `itttrace model`")
    return loads, [f"Left out: {problem}." for problem in problems]


def _costs(load: Workload) -> dict[Op, dict[str, Any]]:
    graph, sizes = load.graph, load.usual_sizes
    arithmetic, live = costs.arithmetic(graph, sizes), costs.memory(graph, sizes).live
    rows = {}
    for op in graph.operations:
        weights, (read, written) = costs.own_weights(graph, op), costs.activations(graph, op)
        producers = dict.fromkeys(tensor.op.name for tensor in op.inputs if tensor.op.type != "Constant")
        rows[op] = {
            "model": load.label,
            "op": op.name,
            "type": op.type,
            "precision": op.outputs[0].type if op.outputs else None,
            "input_shapes": _shapes(op.inputs, sizes),
            "output_shapes": _shapes(written or op.outputs, sizes),
            **(vars(part) if (part := arithmetic[op]) else {}),
            "params": costs.parameters(weights),
            "weight_bytes": costs.weight_bytes(weights),
            "input_bytes": costs.tensor_bytes(read, sizes),
            "output_bytes": costs.tensor_bytes(written, sizes),
            "live_bytes": live.get(op),
            "sparsity": _sparsity(load, weights),
            "fate": "folded" if op in roles(graph).constant else None,
            "inputs": json.dumps(list(producers), ensure_ascii=False),
        }
    return rows


def _shapes(tensors: Iterable[Tensor], sizes: Sizes) -> str:
    return ",".join(spell(sizes.get(tensor, tensor.shape)) for tensor in tensors)


def _sparsity(load: Workload, weights: list[Weight]) -> float | None:
    if not load.graph.nodes or not (count := costs.parameters(weights)):
        return None
    return sum(sparsity.zeros(weight.tensor, load.graph) for weight in weights if weight.learned) / count


def _add_fates(trace: Trace, load: Workload, rows: dict[Op, dict[str, Any]]) -> list[str]:
    """Returns a note on the layers that the runtime added."""
    model, timed = load.model, timings(trace)
    runtime, fates = load.fates(timed)
    ran = set(timed.loc[timed["model"] == load.label, "layer"])
    by_layer, whole = devices.layer_devices(model), devices.model_device(model)
    # A reshape or a concatenation that works in place stays in the runtime graph, but never runs.
    idle = {name for name, members in fates.members.items() if all(op.type in MOVES for op in members)} - ran
    if ran.isdisjoint(model.runtime):
        idle = {name for name in idle if runtime[name].type == "Reshape"}
    inserted = {name for name, members in fates.members.items() if not members and runtime[name].type not in NOT_LAYERS}
    inserted -= idle
    for op, row in rows.items():
        layers = [name for name in fates.layers.get(op, ()) if name not in idle]
        device = model.placement.get(op.name) or by_layer.get(next(iter(layers), ""), whole)
        row.update(requested=model.device or None, device=device or None, fallback=devices.is_fallback(model, device))
        if runtime:
            fate = "removed" if op in fates.layers and not layers else fates.of(op)
            row.update(fate=fate, layer=next(iter(layers), None), recovered=op in fates.recovered if layers else None)
            if fate == "executed" and (before := _inserted_before(layers, runtime, inserted)):
                row["inserted"] = json.dumps(before, ensure_ascii=False)
    kinds = Counter(runtime[name].type or "unknown" for name in inserted if name in model.runtime)
    listed = ", ".join(f"{count} {kind}" for kind, count in sorted(kinds.items()))
    return [f"In {load.label}, the runtime inserted layers of its own: {listed}."] if kinds else []


def _inserted_before(layers: list[str], runtime: dict[str, RuntimeLayer], inserted: set[str]) -> list[str]:
    found = list(layers)
    for name in found:
        found += [
            source for source in dict.fromkeys(runtime[name].inputs) if source in inserted and source not in found
        ]
    return found[len(layers) :]


def _notes(load: Workload) -> list[str]:
    notes = []
    if len(load.calls) > 1:
        shapes = units.plural(len(load.calls), "input shape")
        notes.append(f"{load.label} ran with {shapes}: these figures are for {spell_all(load.usual)}; see scaling.")
    arithmetic = costs.arithmetic(load.graph, load.usual_sizes)
    unknown = [op for op, part in arithmetic.items() if part is None]
    for why, group in (
        ("have no formula", [op for op in unknown if op.type not in FORMULAS and not op.bodies]),
        (
            "have unknown shapes or trip counts",
            [op for op in unknown if op.type in FORMULAS or op.bodies],
        ),
    ):
        if group:
            kinds = ", ".join(f"{kind} ({count})" for kind, count in Counter(op.type for op in group).most_common())
            notes.append(f"In {load.label}, these operations {why}, and are missing from the totals: {kinds}.")
    return notes


def _named(table: pd.DataFrame, name: str) -> pd.DataFrame:
    wanted = matcher(name.lower())
    matching = [
        wanted(op.lower()) or name.lower() == kind.lower() or name == layer
        for op, kind, layer in zip(table["op"], table["type"], table["layer"].fillna(""), strict=True)
    ]
    if not any(matching):
        raise Error(f"there is no operation {name!r}: the nearest are {nearest(name, list(table['op']))}")
    return table.loc[matching].reset_index(drop=True)
