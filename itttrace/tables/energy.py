"""Joules and watts for each power domain, by stage, model or layer type."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from itttrace import units
from itttrace.analysis import Analysis
from itttrace.analysis.resources.domains import PowerDomain, domain_name, require_domains
from itttrace.analysis.resources.energy import (
    FULL_COVERAGE,
    TOTAL,
    Basis,
    Partition,
    StageEnergy,
    partition,
    stage_energies,
    whole_run,
)
from itttrace.errors import Error, Unavailable
from itttrace.tables.table import Table
from itttrace.trace import Trace
from itttrace.trace.counters import ENERGY, POWER

GROUPINGS = ("stage", "model", "type")
FIGURES = [
    *("joules", "watts", "joules_per_inference", "inferences_per_joule"),
    *("duration_ns", "share", "coverage"),
]
NET_FIGURES = ["idle_watts", "net_joules", "net_joules_per_inference"]
AMOUNTS = ["joules", "joules_per_inference", "net_joules", "net_joules_per_inference"]
OPTIONAL_DOMAINS = ("gpu", "battery")  # that a machine has none is for `doctor` to tell
APPORTIONED_NOTE = (
    "Not measured: the energy of steady inferences, apportioned by the time of each type of layer."
)


def energy(analysis: Analysis, by: str | None = None) -> Table:
    """A row for each domain and stage. `by` tells models apart too, or types of layer."""
    trace = analysis.trace
    if by is not None and by not in GROUPINGS:
        raise Error(f"energy cannot be grouped by {by!r}: choose from {', '.join(GROUPINGS)}")
    if trace.untimed and by != "type":
        return _untimed(trace)
    domains = analysis.power_domains
    require_domains(trace, domains)

    by_model = by in ("model", "type")
    parts = _partition(analysis, by_model)
    stages = [own for domain in domains for own in stage_energies(domain, parts, trace.idle)]
    frame = pd.DataFrame([vars(own) | {"basis": own.basis.value} for own in stages])
    notes = _notes(trace, domains, stages)

    hidden = {"coverage", "net_joules"}
    if not by_model:
        frame = frame.drop(columns="model")
    if trace.idle:
        hidden |= {"duration_ns", "inferences_per_joule"}
    else:
        frame = frame.drop(columns=NET_FIGURES)
    if by == "type":
        frame = _by_type(analysis, frame[frame["stage"] == "infer"])
        notes = [APPORTIONED_NOTE, *notes]
        hidden |= {"stage", "watts"}
    else:
        hidden.add("share")
    return Table(frame, [name for name in frame.columns if name not in hidden], notes)


def _partition(analysis: Analysis, by_model: bool) -> Partition:
    trace = analysis.trace
    is_log_alone = not trace.labels and not trace.run.command
    if is_log_alone:
        return whole_run(trace.end_ns())
    return partition(analysis.stage_spans, trace.end_ns(), by_model)


def _by_type(analysis: Analysis, steady: pd.DataFrame) -> pd.DataFrame:
    if steady.empty:
        raise Unavailable(
            "energy by layer type needs steady inferences: run the model more than once"
        )
    shares = _steady_type_shares(analysis.layers)
    if shares.empty:
        raise Unavailable("energy by layer type needs the layers' times: run with --detail layers")

    frame = steady.drop(columns="share").merge(shares, how="left", on="model")
    frame = frame.fillna({"share": 1.0, "type": "unknown"})  # a device that shows no layers
    amounts = [name for name in AMOUNTS if name in frame]
    frame[amounts] = frame[amounts].mul(frame["share"], axis=0)
    frame["basis"] = Basis.APPORTIONED.value

    model_order, _ = frame["model"].factorize()
    domain_order, _ = frame["domain"].factorize()
    frame = frame.iloc[np.lexsort((-frame["share"], model_order, domain_order))]
    figures = dict.fromkeys(["joules", "watts", *amounts, "share"])
    return frame[["domain", "model", "stage", "type", *figures, "basis"]].reset_index(drop=True)


def _steady_type_shares(layers: pd.DataFrame) -> pd.DataFrame:
    """model, type, and its share of that model's time in layers after the first inference."""
    after_first = 1 - layers["first_ns"].fillna(0) / layers["total_ns"]
    steady_ns = layers["self_ns"].astype(float) * after_first.astype(float).fillna(0)
    type_ns = steady_ns.groupby([layers["model"], layers["type"]]).sum()
    type_ns = type_ns[type_ns > 0]
    model_ns = type_ns.groupby("model").transform("sum")
    return (type_ns / model_ns).rename("share").reset_index()


def _untimed(trace: Trace) -> Table:
    rows = []
    for counter, value in trace.untimed.items():
        figure = "joules" if counter.startswith(ENERGY) else "watts"
        rows.append({"domain": domain_name(counter), "stage": TOTAL, figure: value})
    frame = pd.DataFrame(rows, columns=["domain", "stage", *FIGURES])
    frame = frame.astype(dict.fromkeys(FIGURES, float)).astype({"duration_ns": "Int64"})
    frame["basis"] = Basis.UNTIMED.value
    return Table(frame, notes=list(_unavailable(trace, set(frame["domain"]))))


def _notes(trace: Trace, domains: list[PowerDomain], stages: list[StageEnergy]) -> list[str]:
    notes = [note for domain in domains for note in domain.notes]
    for domain in domains:
        notes += _sampling_notes(domain, [own for own in stages if own.domain == domain.name])
    if len(domains) > 1:
        notes.append("Do not add domains up: some may lie inside others.")
    return [*dict.fromkeys(notes), *_unavailable(trace, {domain.name for domain in domains})]


def _sampling_notes(domain: PowerDomain, stages: list[StageEnergy]) -> Iterator[str]:
    total = next(own for own in stages if own.stage == TOTAL)
    if total.coverage < FULL_COVERAGE:
        covered = units.percent(total.coverage)
        yield f"{domain.name} covers {covered} of the run: its joules are of that part."
    if any(own.basis is Basis.UNRESOLVED for own in stages):
        interval = units.duration(float(f"{domain.resolution_ns:.2g}"))
        yield (
            f"Samples are {interval} apart: "
            "a stage too short to resolve is given the mean power around it."
        )


def _unavailable(trace: Trace, shown: set[str]) -> Iterator[str]:
    """A note for each domain that exists and gave nothing."""
    sampled = [series.name for series in trace.counters if series.unit]
    reasons = dict.fromkeys(sampled, "it has no two differing samples during the run")
    for counter, why in (reasons | trace.unavailable).items():
        domain = domain_name(counter)
        if counter.startswith((ENERGY, POWER)) and domain not in {*shown, *OPTIONAL_DOMAINS}:
            yield f"{domain} is unavailable: {why}."
