"""Prefill and decode: what a language model's inferences do within a call of `generate`."""

from __future__ import annotations

import numpy as np
import pandas as pd

from itttrace.old_analysis.intervals import enclosing
from itttrace.trace import Trace
from itttrace.trace.facts import Site


def phases(trace: Trace, calls: pd.DataFrame, generations: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    """`generation` and `phase` for each call, and names for the models whose part in a pipeline shows."""
    generation, phase = np.full(len(calls), -1), np.full(len(calls), "", object)
    names: dict[str, str] = {}
    if len(generations):
        callers = pd.DataFrame({"pid": calls["pid"], "tid": calls["submit_tid"], "start": calls["submit"]})
        same_thread = enclosing(callers, generations)
        inside = np.where(same_thread >= 0, same_thread, enclosing(callers, generations, by=("pid",)))
        within = calls.assign(generation=inside, time=calls["end"] - calls["start"])[inside >= 0]
        for number, own in within.groupby("generation"):
            pipeline, site = generations[["name", "site"]].iloc[int(str(number))]
            # A pipeline's tokenizer and detokenizer are models too, but it is the language model that takes the time.
            peers = within[(generations["name"].to_numpy() == pipeline)[within["generation"]]]
            totals = peers[peers["key"].isin(own["key"])].groupby("key", observed=True)["time"].sum()
            rows = own.index[own["key"] == totals.idxmax()]
            steps = trace.facts.sites.get(site, Site()).token_steps or len(rows)
            generation[rows], phase[rows] = int(str(number)), "decode"
            phase[rows[: max(len(rows) - steps + 1, 1)]] = "prefill"
            before, after = (
                set(own["key"][side]) - {totals.idxmax()} for side in (own.index < rows[0], own.index > rows[-1])
            )
            for name, keys in (("tokenizer", before), ("detokenizer", after - before), (pipeline, {totals.idxmax()})):
                if pipeline and len(keys) == 1:
                    names.setdefault(str(keys.pop()), name)
    return pd.DataFrame({"generation": generation, "phase": pd.Categorical(phase)}, calls.index), names
