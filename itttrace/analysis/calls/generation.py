"""Prefill and decode: what a language model's inferences do within a call of `generate`."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from itttrace.trace.facts import Facts, Site
from itttrace.trace.intervals import NOT_INSIDE, enclosing
from itttrace.trace.spans import Ints

NO_GENERATION = NOT_INSIDE


@dataclass(frozen=True)
class Generations:
    number: Ints  # for each call of a language model, which `generate` it serves, or NO_GENERATION
    phase: pd.Categorical  # for each call: "prefill", "decode" or ""
    names: dict[str, str]  # by Model.key, for the models whose part in a pipeline shows


def find_generations(facts: Facts, calls: pd.DataFrame, generates: pd.DataFrame) -> Generations:
    """`generates` are the outline's tasks around `generate`, which are named after the pipeline."""
    number = np.full(len(calls), NO_GENERATION)
    phase = np.full(len(calls), "", object)
    names: dict[str, str] = {}
    if generates.empty:
        return Generations(number, pd.Categorical(phase), names)

    inside = calls.assign(generation=_enclosing_generation(calls, generates))
    inside = inside[inside["generation"] != NO_GENERATION]
    pipelines = generates["name"].to_numpy()
    times = inside.groupby([pipelines[inside["generation"]], "key"])["duration_ns"].sum()
    for _, own in inside.groupby("generation"):
        generation = int(own["generation"].iloc[0])
        pipeline = pipelines[generation]
        # A tokenizer and a detokenizer are models too, but the language model takes the time.
        language_model = times[pipeline][own["key"].unique()].idxmax()
        rows = own.index[own["key"] == language_model]

        site = facts.sites.get(generates["site"].iloc[generation], Site())
        decode_steps = min(site.token_steps or len(rows), len(rows)) - 1
        number[rows] = generation
        phase[rows] = ["prefill"] * (len(rows) - decode_steps) + ["decode"] * decode_steps
        if pipeline:
            names = _roles(own, language_model, pipeline) | names
    return Generations(number, pd.Categorical(phase), names)


def _enclosing_generation(calls: pd.DataFrame, generates: pd.DataFrame) -> Ints:
    """On the calling thread if there is one, and otherwise anywhere in the process."""
    submits = pd.DataFrame(
        {"pid": calls["pid"], "tid": calls["submit_tid"], "start_ns": calls["submit_ns"]}
    )
    on_thread = enclosing(submits, generates)
    in_process = enclosing(submits, generates, by=["pid"])
    return np.where(on_thread != NOT_INSIDE, on_thread, in_process)


def _roles(calls: pd.DataFrame, language_model: str, pipeline: str) -> dict[str, str]:
    """The one model that runs before the language model tokenizes; the one after it detokenizes."""
    rows = calls.index[calls["key"] == language_model]
    before = set(calls["key"][calls.index < rows[0]])
    after = set(calls["key"][calls.index > rows[-1]]) - before
    roles = {language_model: pipeline}
    if len(before) == 1:
        roles[before.pop()] = "tokenizer"
    if len(after) == 1:
        roles[after.pop()] = "detokenizer"
    return roles
