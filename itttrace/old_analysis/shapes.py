"""The input shapes of each inference, spelled as benchmark_app does: data[1,3,224,224],mask[1,128]."""

from __future__ import annotations

import pandas as pd

from itttrace.old_analysis.attribution import attribution
from itttrace.trace import Trace, once
from itttrace.trace.facts import Shapes


def spell(shapes: Shapes) -> str:
    return ",".join(f"{name}[{','.join(map(str, shape))}]" for name, shape in shapes.items())


@once
def input_shapes(trace: Trace) -> dict[str, Shapes]:
    """What each value of a `shape` column stands for."""
    return {spell(site.shapes): site.shapes for site in trace.facts.sites.values() if site.shapes}


@once
def call_shapes(trace: Trace) -> pd.Series[str]:
    calls, known = attribution(trace).calls, trace.facts.sites
    codes, sites = pd.factorize(calls["site"])
    texts = pd.Categorical([*(spell(known[site].shapes or {}) if site in known else "" for site in sites), ""])
    shapes, doubtful = pd.Series(texts.take(codes)), calls["out_of_step"]
    mixed = shapes[doubtful].groupby(calls["model"][doubtful], observed=True).nunique()
    return shapes.mask(doubtful & calls["model"].isin(mixed.index[mixed > 1]), "")
