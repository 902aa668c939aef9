"""The layer table, what its rows expand to, and its sums by type, precision and placement."""

from __future__ import annotations

from collections import defaultdict
from contextlib import suppress
from typing import Any

import pandas as pd

from itttrace import units
from itttrace.errors import Error, Unavailable
from itttrace.graph.layer_costs import computed_in
from itttrace.graph.shapes import spell
from itttrace.old_analysis.attribution import attribution
from itttrace.old_analysis.inferences import input_shapes
from itttrace.old_analysis.layers import layers, module_path, timings
from itttrace.old_analysis.models import by_label
from itttrace.old_analysis.ops import ops
from itttrace.old_analysis.placement import placement
from itttrace.render import old_tables as tables
from itttrace.render import palette
from itttrace.render.html.grids import Grid, grid, text
from itttrace.render.html.verdict import Share
from itttrace.trace import Trace, once
from itttrace.trace.facts import RuntimeLayer

MOST_LAYERS = 4000
MOST_MODELS = 8  # whose operations are listed and drawn
MOST_SHARES = 8
SHOWN = ["layer", "type", "kernel", "precision", "count", "p50_ns", "p99_ns", "total_ns", "share", "gflops_per_s"]
TIMES = ["model", "device", "source", "first_ns", "mean_ns", "self_ns"]
COSTS = ["flops", "iops", "weight_bytes", "input_bytes", "output_bytes", "intensity", "gbytes_per_s"]


def table(trace: Trace) -> dict[str, Any] | None:
    if not attribution(trace).models:
        if trace.labels or trace.run.source == "itttrace result":
            raise Unavailable("the trace shows no OpenVINO model being compiled or run")
        return None
    if (whole := layers(trace)).empty:
        reason = "the run had --detail stages" if trace.run.detail == "stages" else "no layer was timed"
        raise Unavailable(reason)
    names = ["model"] * (whole["model"].nunique() > 1) + SHOWN
    if whole["p50_ns"].isna().all():
        names[names.index("p50_ns")] = "mean_ns"
    top, models = whole.head(MOST_LAYERS), by_label(trace)
    members = defaultdict(list)
    for label, rows in operations(trace).items():
        for op in rows:
            figures = (
                tables.cell(name, op[name] or None) for name in ("input_shapes", "output_shapes", "flops", "iops")
            )
            members[label, op["layer"]].append([text(op["op"]), text(op["type"]), *figures])
    keys = list(zip(top["model"], top["layer"], top["fused"], strict=True))
    shown = grid(whole, MOST_LAYERS, "layers", names)
    if len(input_shapes(trace)) > len(models):
        shown["notes"].append("Where shapes vary, a layer's cost is the mean, and its operations' that of one shape.")
    if _computed_in(trace) != timings(trace)["precision"].tolist():
        shown["notes"].append("For a layer with compressed weights, OpenVINO gives the precision of the weights.")
    return {
        "grid": shown,
        "colours": [palette.type_colour(kind) for kind in top["type"]],
        "times": _facts(top, TIMES),
        "costs": _facts(top, COSTS),
        "tensors": [_tensors(models[label].runtime.get(name)) for label, name, _ in keys],
        "ops": [members[label, name] or [[text(op)] for op in fused.split(",") if op] for label, name, fused in keys],
    }


@once
def row_numbers(trace: Trace) -> dict[tuple[str, str], int]:
    """By model and layer, the row of the page's table: what the timeline, the graphs and the findings link to."""
    top = timings(trace).head(MOST_LAYERS)
    return {key: row for row, key in enumerate(zip(top["model"], top["layer"], strict=True))}


@once
def operations(trace: Trace) -> dict[str, list[dict[Any, Any]]]:
    """The models that took the most time, each with its rows of `ops` if its graph is known."""
    spent = timings(trace).groupby("model")["self_ns"].sum()
    found: dict[str, list[dict[Any, Any]]] = {}
    for label in sorted(by_label(trace), key=lambda label: -spent.get(label, 0))[:MOST_MODELS]:
        found[label] = []
        with suppress(Error):
            found[label] = tables.records(ops(trace, label))
    return found


def shares(trace: Trace) -> dict[str, list[Share]]:
    if (timed := timings(trace)).empty:
        return {}
    timed = timed.assign(precision=_computed_in(trace), module=timed["layer"].map(module_path))
    colours = {kind: palette.type_colour(kind) for kind in timed["type"].unique()}
    found = {"layer type": [Share(*row, colours.get(row[0], palette.GREY)) for row in _sums(timed, "type")]}
    if timed["module"].str.contains("*", regex=False).any():  # repeated blocks, whose layers are small one by one
        found["module"] = [Share(*row, palette.BLUE) for row in _sums(timed, "module")]
    if timed["precision"].any():
        found["precision computed in"] = [Share(*row, palette.BLUE) for row in _sums(timed, "precision")]
    if timed["model"].nunique() > 1:
        found["model"] = [Share(*row, palette.BLUE) for row in _sums(timed, "model")]
    return found


def placed(trace: Trace) -> dict[str, Grid] | None:
    if not any(model.runtime or model.counters for model in by_label(trace).values()):
        return None
    whole = placement(trace)
    groups = whole.groupby(["model", "requested", "device", "kernel"], dropna=False)
    sums = groups[["total_ns", "share"]].sum(min_count=1)
    sums.insert(0, "layers", groups.size())
    sums = sums.reset_index().sort_values("total_ns", ascending=False)
    sums.attrs = whole.attrs | {"brief": list(sums.columns)}
    flagged = whole[whole["reason"].notna()]
    flagged.attrs = whole.attrs | {"notes": []}
    return {"kernels": grid(sums, 12, "placement"), "flagged": grid(flagged, 8, "placement")}


def _computed_in(trace: Trace) -> list[str]:
    """For each layer. With compressed weights, OpenVINO reports their precision and not that of the arithmetic."""
    models, rows = by_label(trace), timings(trace)[["model", "layer", "type", "precision"]].itertuples(index=False)
    return [
        computed_in(node) if kind == "FullyConnected" and (node := models[label].runtime.get(name)) else precision
        for label, name, kind, precision in rows
    ]


def _sums(timed: pd.DataFrame, key: str) -> list[tuple[str, int, float]]:
    sums = timed.groupby(key)["self_ns"].sum().sort_values(ascending=False)
    rows = [(str(name) or "unknown", int(total_ns)) for name, total_ns in sums.items()]
    if len(rows) > MOST_SHARES + 1:
        rows[MOST_SHARES:] = [(units.plural(len(rows) - MOST_SHARES, "other"), int(sums.iloc[MOST_SHARES:].sum()))]
    return [(name, total_ns, total_ns / (int(sums.sum()) or 1)) for name, total_ns in rows]


def _facts(top: pd.DataFrame, names: list[str]) -> dict[str, list[str]]:
    return {column["title"]: column["cells"] for column in grid(top, columns=names)["columns"]}


def _tensors(node: RuntimeLayer | None) -> list[str]:
    """The inputs and the outputs, as in "f32[1,3,224,224]". An absent bias is an input of shape [0]."""
    ports = [(node.input_precisions, node.input_shapes), (node.output_precisions, node.output_shapes)] if node else []
    return [
        text(" ".join(kind + spell(shape) for kind, shape in zip(*side, strict=False) if shape != (0,)))
        for side in ports
    ]
