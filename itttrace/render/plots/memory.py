"""Resident memory under the stages."""

from __future__ import annotations

from matplotlib.artist import Artist
from matplotlib.figure import Figure

from itttrace.old_analysis import memory
from itttrace.old_analysis.counters import sampled
from itttrace.render import palette
from itttrace.render.plots import curves, scales, style
from itttrace.render.plots.bars import window
from itttrace.trace import Trace, counters

NOTE = "Of the whole process tree. Anonymous memory is what no file backs: not code, mapped weights or the trace."


def draw(trace: Trace, start_ns: int | None = None, end_ns: int | None = None) -> Figure:
    resident, within = memory.resident(trace), window(trace, start_ns, end_ns)
    figure, axes = curves.under_stages(trace, str(memory.headline(trace)).removesuffix("."), [NOTE], within)
    entries: dict[str, str | Artist] = {"resident": axes.plot(*curves.reduced(resident, within), color=style.INK)[0]}
    if anonymous := sampled(trace, counters.ANONYMOUS):
        time, value = curves.reduced(anonymous, within)
        entries["anonymous"] = axes.fill_between(time, value, color=palette.SKY, alpha=0.45, lw=0)
    axes.set_ylim(0, axes.get_ylim()[1] * 1.04)
    scales.linear(axes.yaxis, scales.BYTES, 6)
    style.legend(axes, entries)
    return figure
