"""The joules that each stage used of a power domain."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

import numpy as np
import pandas as pd

from itttrace.analysis.resources.domains import PowerDomain, Usage, watts
from itttrace.trace.intervals import Window
from itttrace.trace.spans import Floats, Ints

OTHER = "other"  # the time in no stage
TOTAL = "total"
FULL_COVERAGE = 0.99


class Basis(Enum):
    MEASURED = "measured"
    PARTLY_SAMPLED = "partly sampled"
    UNRESOLVED = "too short to resolve"
    UNAVAILABLE = "unavailable"
    APPORTIONED = "apportioned by time"
    UNTIMED = "the log has no times"


@dataclass(frozen=True)
class Claim:
    """Of a stage, on the segments of a Partition."""

    model: str
    stage: str
    weight: Floats  # its share of each segment
    inferences: int = 0


@dataclass(frozen=True)
class Partition:
    """The segments into which the starts and ends of all stages cut the run."""

    edges: Ints
    claims: list[Claim]


@dataclass(frozen=True)
class StageEnergy:
    """NaN is unknown. The net figures leave out the power of the idle baseline."""

    domain: str
    model: str
    stage: str
    joules: float
    watts: float
    joules_per_inference: float
    inferences_per_joule: float
    duration_ns: int
    share: float
    coverage: float
    idle_watts: float
    net_joules: float
    net_joules_per_inference: float
    basis: Basis


def whole_run(end_ns: int) -> Partition:
    return Partition(np.array([0, end_ns]), [Claim("", TOTAL, np.ones(1))])


def partition(stage_spans: pd.DataFrame, end_ns: int, by_model: bool) -> Partition:
    """Stages that overlap share that time equally, and so do the occurrences within a stage."""
    run = Window(0, end_ns)
    spans = stage_spans.assign(
        start_ns=run.clip(stage_spans["start_ns"]),
        end_ns=run.clip(stage_spans["end_ns"]),
        model=stage_spans["model"].fillna("") if by_model else "",
    )
    edges = np.unique(np.concatenate([[0, end_ns], spans["start_ns"], spans["end_ns"]]))

    stages = {str(stage): own for stage, own in spans.groupby("stage", sort=False)}
    occurrences = {stage: _running(own, edges) for stage, own in stages.items()}
    open_stages = np.zeros(len(edges) - 1)
    for running in occurrences.values():
        open_stages += running > 0

    claims = []
    for stage, of_stage in stages.items():
        sharers = (occurrences[stage] * open_stages).clip(min=1)
        for model, own in of_stage.groupby("model", sort=False):
            running = _running(own, edges) if by_model else occurrences[stage]
            inferences = int((~own["failed"]).sum()) if stage == "infer" else 0
            claims.append(Claim(str(model), stage, running / sharers, inferences))
    claims.append(Claim("", OTHER, (open_stages == 0).astype(float)))
    claims.append(Claim("", TOTAL, np.ones_like(open_stages)))
    return Partition(edges, claims)


def _running(spans: pd.DataFrame, edges: Ints) -> Ints:
    """How many of the spans are open in each segment."""
    begun = np.sort(spans["start_ns"].to_numpy(np.int64)).searchsorted(edges[:-1], "right")
    ended = np.sort(spans["end_ns"].to_numpy(np.int64)).searchsorted(edges[:-1], "right")
    return begun - ended


def stage_energies(
    domain: PowerDomain, parts: Partition, idle: tuple[int, int] | None
) -> list[StageEnergy]:
    usage = domain.between(parts.edges)
    idle_watts = domain.between(idle).mean_watts() if idle else np.nan
    return [_stage_energy(domain, parts.edges, usage, claim, idle_watts) for claim in parts.claims]


def _stage_energy(
    domain: PowerDomain, edges: Ints, usage: Usage, claim: Claim, idle_watts: float
) -> StageEnergy:
    duration_ns = float(claim.weight @ np.diff(edges))
    covered_ns = float(claim.weight @ usage.covered_ns)
    # A counter that stood still has not measured 0 W.
    joules = float(claim.weight @ usage.joules) or np.nan
    coverage = min(covered_ns / duration_ns, 1) if duration_ns else np.nan
    inferences = claim.inferences * coverage or np.nan
    net_joules = np.maximum(joules - idle_watts * covered_ns / 1e9, 0)
    return StageEnergy(
        domain=domain.name,
        model=claim.model,
        stage=claim.stage,
        joules=joules,
        watts=watts(joules, covered_ns),
        joules_per_inference=joules / inferences,
        inferences_per_joule=inferences / joules,
        duration_ns=round(duration_ns),
        share=round(joules / usage.joules.sum(), 9),
        coverage=round(coverage, 6),
        idle_watts=idle_watts,
        net_joules=net_joules,
        net_joules_per_inference=net_joules / inferences,
        basis=_basis(joules, coverage, _resolves(domain, edges, claim)),
    )


def _basis(joules: float, coverage: float, is_resolved: bool) -> Basis:
    if np.isnan(joules):
        return Basis.UNAVAILABLE
    if coverage < FULL_COVERAGE:
        return Basis.PARTLY_SAMPLED
    return Basis.MEASURED if is_resolved else Basis.UNRESOLVED


def _resolves(domain: PowerDomain, edges: Ints, claim: Claim) -> bool:
    """Whether a stage lasts two samples, and fills most of the samples that it touches."""
    if claim.stage == TOTAL:
        return bool(edges[-1] >= domain.resolution_ns)
    elapsed_ns = np.append(0, np.cumsum((claim.weight > 0) * np.diff(edges)))
    if elapsed_ns[-1] < 2 * domain.resolution_ns:
        return False
    ns_in_sample = np.diff(np.interp(domain.time_ns, edges, elapsed_ns))
    filled = ns_in_sample / np.diff(domain.time_ns).clip(min=1)
    return bool(ns_in_sample @ filled >= ns_in_sample.sum() / 2)
