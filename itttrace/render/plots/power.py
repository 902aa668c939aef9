"""The watts of each power domain, under the stages."""

from __future__ import annotations

from itertools import product

from matplotlib.figure import Figure

from itttrace import units
from itttrace.errors import Unavailable
from itttrace.render.plots import curves, labels, scales, style
from itttrace.render.plots.lettering import text
from itttrace.views.plots.power import PowerPlot


def draw(plot: PowerPlot) -> Figure:
    figure, axes = curves.under_stages("Power", plot.caption, plot.axis, plot.stage_spans)
    entries: labels.Legend = {}
    looks = product(("-", "--"), style.SERIES)
    for domain, (dashes, colour) in zip(plot.domains, looks, strict=False):
        try:
            time, watts = curves.reduced(domain.watts, plot.axis.window)
        except Unavailable:
            continue
        (line,) = axes.plot(time, watts, color=colour, ls=dashes, lw=1.3, drawstyle="steps-pre")
        entries[f"{text(domain.watts.name, 28)}, mean {units.number(domain.mean_watts)} W"] = line
    if not entries:
        raise Unavailable("no sample of power lies in that window")
    scales.from_zero(axes, scales.WATTS)
    labels.legend(axes, entries)
    return figure
