"""Resident memory under the stages."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from itttrace.analysis import Analysis
from itttrace.trace import Series
from itttrace.views.plots import parts
from itttrace.views.resources import memory_sentence

NOTE = (
    "Of the whole process tree. "
    "Anonymous memory is what no file backs: not code, mapped weights or the trace."
)


@dataclass(frozen=True)
class MemoryPlot:
    caption: parts.Caption
    title: str
    axis: parts.TimeAxis
    stage_spans: pd.DataFrame
    resident: Series
    anonymous: Series | None


def memory(
    analysis: Analysis, start_ns: int | None = None, end_ns: int | None = None
) -> MemoryPlot:
    use = analysis.memory
    return MemoryPlot(
        caption=parts.caption(analysis, [NOTE]),
        title=str(memory_sentence(analysis)).removesuffix("."),
        axis=parts.time_axis(analysis.trace, start_ns, end_ns),
        stage_spans=analysis.stage_spans,
        resident=use.resident,
        anonymous=use.anonymous,
    )
