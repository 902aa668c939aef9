"""Time, operations and memory against the size of the input."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from itttrace.analysis import Analysis
from itttrace.errors import Unavailable
from itttrace.tables.scaling import scaling as scaling_table
from itttrace.tables.selection import of_models
from itttrace.views.plots import parts
from itttrace.views.plots.shapes import brief_shapes

MOST_NETWORKS = 7  # that get a colour each
METHOD = (
    "The first call with each shape is left out, unless it is the only one. Shading reaches to p99."
)


@dataclass(frozen=True)
class ScalingPlot:
    caption: parts.Caption
    rows: pd.DataFrame  # of the table, with `operations`: flops and iops together
    networks: list[str]
    shape_names: list[str]  # for each row, if there is one network with a size for each shape


def scaling(analysis: Analysis, model: str | None = None) -> ScalingPlot:
    table = scaling_table(analysis)
    rows = table.frame[table.frame["input_elements"].fillna(0) > 0]
    rows = rows[rows["network"].isin(of_models(analysis, rows, model)["network"])]
    rows = rows[rows.groupby("network")["input_elements"].transform("nunique") > 1]
    if rows.empty:
        raise Unavailable(
            "no scaling to draw: no model was recorded with two input sizes; "
            "try `itttrace profile MODEL --shape A --shape B`"
        )

    networks = list(rows["network"].unique())
    notes = list(table.notes)
    if len(networks) > MOST_NETWORKS:
        notes.append(f"The first {MOST_NETWORKS} of {len(networks)} models; --of picks another.")
    shape_names = []
    if len(networks) == 1 and rows["input_elements"].is_unique:
        shape_names = list(brief_shapes(analysis, list(rows["shape"])).values())
    return ScalingPlot(
        caption=parts.caption(analysis, [*notes, METHOD]),
        rows=rows.assign(operations=rows["flops"] + rows["iops"]),
        networks=networks[:MOST_NETWORKS],
        shape_names=shape_names,
    )
