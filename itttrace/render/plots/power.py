"""The watts of each power domain, under the stages."""

from __future__ import annotations

from contextlib import suppress
from itertools import product

from matplotlib.artist import Artist
from matplotlib.figure import Figure

from itttrace import units
from itttrace.errors import Unavailable
from itttrace.old_analysis import energy
from itttrace.render.plots import curves, scales, style
from itttrace.render.plots.bars import window
from itttrace.trace import Trace


def draw(trace: Trace, start_ns: int | None = None, end_ns: int | None = None) -> Figure:
    domains, within, table = energy.power(trace), window(trace, start_ns, end_ns), energy.energy(trace)
    watts = table[table["stage"] == "total"].set_index("domain")["watts"]
    notes = [str(energy.headline(trace)), *(note for note in table.attrs["notes"] if "cannot resolve" not in note)]
    looks = list(product(("-", "--"), style.SERIES))
    if len(domains) > len(looks):
        notes.append(f"The {len(looks)} of {len(domains)} domains that draw the most.")
    figure, axes = curves.under_stages(trace, "Power", notes, within)
    entries: dict[str, str | Artist] = {}
    for domain, (dashes, colour) in zip(sorted(domains, key=lambda d: -watts[d.name]), looks, strict=False):
        with suppress(Unavailable):
            line = axes.plot(*curves.reduced(domain, within), color=colour, ls=dashes, lw=1.3, drawstyle="steps-pre")
            entries[f"{style.text(domain.name, 28)}, mean {units.number(watts[domain.name])} W"] = line[0]
    if not entries:
        raise Unavailable("no sample of power lies in that window")
    axes.set_ylim(0, axes.get_ylim()[1] * 1.04)
    scales.linear(axes.yaxis, {" W": 1.0}, 6)
    style.legend(axes, entries)
    return figure
