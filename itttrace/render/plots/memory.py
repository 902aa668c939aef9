"""Resident memory under the stages."""

from __future__ import annotations

from matplotlib.figure import Figure

from itttrace.render import palette
from itttrace.render.plots import curves, labels, scales, style
from itttrace.views.plots.memory import MemoryPlot


def draw(plot: MemoryPlot) -> Figure:
    figure, axes = curves.under_stages(plot.title, plot.caption, plot.axis, plot.stage_spans)
    time, size = curves.reduced(plot.resident, plot.axis.window)
    entries: labels.Legend = {"resident": axes.plot(time, size, color=style.INK)[0]}
    if plot.anonymous:
        time, size = curves.reduced(plot.anonymous, plot.axis.window)
        entries["anonymous"] = axes.fill_between(time, size, color=palette.SKY, alpha=0.45, lw=0)
    scales.from_zero(axes, scales.BYTES)
    labels.legend(axes, entries)
    return figure
