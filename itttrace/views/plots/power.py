"""The watts of each power domain, under the stages."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from itttrace.analysis import Analysis
from itttrace.tables.energy import energy
from itttrace.trace import Series
from itttrace.views.plots import parts
from itttrace.views.resources import energy_sentence, power_curves

MOST_DOMAINS = 14  # that get a line of their own look


@dataclass(frozen=True)
class Domain:
    watts: Series
    mean_watts: float


@dataclass(frozen=True)
class PowerPlot:
    caption: parts.Caption
    axis: parts.TimeAxis
    stage_spans: pd.DataFrame
    domains: list[Domain]  # the one that draws the most first


def power(analysis: Analysis, start_ns: int | None = None, end_ns: int | None = None) -> PowerPlot:
    curves = power_curves(analysis)
    table = energy(analysis)
    totals = table.frame[table.frame["stage"] == "total"]
    means = dict(zip(totals["domain"], totals["watts"], strict=True))
    domains = [Domain(curve, means[curve.name]) for curve in curves]
    domains.sort(key=lambda domain: -domain.mean_watts)

    notes = [str(energy_sentence(analysis)), *table.notes]
    if len(domains) > MOST_DOMAINS:
        notes.append(f"The {MOST_DOMAINS} of {len(domains)} domains that draw the most.")
    return PowerPlot(
        caption=parts.caption(analysis, notes),
        axis=parts.time_axis(analysis.trace, start_ns, end_ns),
        stage_spans=analysis.stage_spans,
        domains=domains[:MOST_DOMAINS],
    )
