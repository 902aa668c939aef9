"""Joules and watts for each power domain, by stage, model or layer type."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from itttrace import units
from itttrace.errors import Error, Unavailable
from itttrace.old_analysis.counters import reasons
from itttrace.old_analysis.domains import Domain, Floats, domains, run_end
from itttrace.old_analysis.layers import timings
from itttrace.old_analysis.stages import stage_spans
from itttrace.trace import Series, Trace
from itttrace.trace.counters import ENERGY, POWER
from itttrace.trace.spans import Ints

FIGURES = ["joules", "watts", "joules_per_inference", "inferences_per_joule", "duration_ns", "share", "coverage"]
NET = ["idle_watts", "net_joules", "net_joules_per_inference"]
UNRESOLVED = "too short to resolve"
INNER = re.compile("core|dram|plane|^cor|^gfx|^ram|/", re.IGNORECASE)  # domains that a one-line summary can do without


@dataclass(frozen=True)
class _Part:
    """A row's claim on the segments into which the edges of all stages cut the run."""

    model: str
    stage: str
    weight: Floats  # its share of each segment
    inferences: int = 0


def energy(trace: Trace, by: str | None = None) -> pd.DataFrame:
    """A row for each domain and stage; `by` is "model" to tell models apart, or "type" for types of layer."""
    if by not in (None, "stage", "model", "type"):
        raise Error(f"energy cannot be grouped by {by!r}: choose from stage, model, type")
    if trace.untimed and by != "type":
        return _untimed(trace)
    found = _required(trace)
    edges, parts = _parts(trace, by in ("model", "type"))
    table = pd.DataFrame(
        [row for domain in found for row in _rows(trace, domain, edges, parts)],
        columns=["domain", "model", "stage", *FIGURES, *NET, "basis"],
    )
    notes = _notes(trace, found, table)
    table = table.drop(columns=["model"] * (by in (None, "stage")) + NET * (trace.idle is None))
    if by == "type":
        table = _by_type(trace, table[table["stage"] == "infer"])
        notes.insert(0, "Not measured: the energy of steady inferences, apportioned by the time of each type of layer.")
    hidden = {"coverage", "net_joules"} | ({"stage", "watts"} if by == "type" else {"share"})
    if trace.idle:
        hidden |= {"duration_ns", "inferences_per_joule"}
    table.attrs = {"brief": [column for column in table if column not in hidden], "notes": notes}
    return table


def power(trace: Trace) -> list[Series]:
    """Watts for each domain: the mean over the interval that ends at each time, NaN where nothing was read.

    The first point repeats the second at the start of its interval, so the series draws as steps ("steps-pre").
    """
    if trace.untimed:
        raise Unavailable(f"no power against time: {' '.join(trace.notices).removesuffix('.')}")
    curves = []
    for domain in _required(trace):
        edges = np.unique(domain.time_ns.clip(0, run_end(trace)).round())
        joules, covered = domain.between(edges)
        watts = joules / np.where(covered > 0, covered, np.nan) * 1e9
        curves.append(Series(domain.name, "watts", edges.astype(np.int64), np.concatenate([watts[:1], watts])))
    return curves


def headline(trace: Trace) -> str | None:
    try:
        table = energy(trace)
    except Unavailable:
        return None
    names = list(table["domain"].unique())
    lines = []
    for name in ([name for name in names if not INNER.search(name)] or names)[:2]:
        rows = table[table["domain"] == name].set_index("stage").to_dict("index")
        total, steady = rows["total"], rows.get("infer", {})
        each = "J an inference" + f" ({UNRESOLVED})" * (steady.get("basis") == UNRESOLVED)
        figures = ((total["joules"], "J"), (total["watts"], "W"), (steady.get("joules_per_inference"), each))
        said = ", ".join(f"{units.number(value)} {unit}" for value, unit in figures if pd.notna(value))
        partial = f" over {units.percent(total['coverage'])} of the run" if total["coverage"] < 0.99 else ""
        lines.append(f"{name} {said}{partial}")
    return f"Energy: {'; '.join(lines)}."


def _required(trace: Trace) -> list[Domain]:
    if found := domains(trace):
        return found
    why = reasons(trace, "energy", "power") or f"this {trace.run.source} has no two samples of it"
    raise Unavailable(f"energy is unavailable ({why}): see `itttrace doctor`, or add a meter's log with --power-log")


def _parts(trace: Trace, by_model: bool) -> tuple[Ints, list[_Part]]:
    """Stages that overlap share that time equally, and so do the occurrences within a stage."""
    end = run_end(trace)
    if not trace.labels and not trace.run.command:  # a log alone
        return np.array([0, end]), [_Part("", "total", np.ones(1))]
    spans = stage_spans(trace)
    spans = spans.assign(
        start=spans["start_ns"].clip(0, end),
        end=(spans["start_ns"] + spans["duration_ns"]).clip(0, end),
        model=spans["model"].fillna("") if by_model else "",
    )
    edges = np.unique(np.concatenate([[0, end], spans["start"], spans["end"]]).astype(np.int64))

    def running(group: pd.DataFrame) -> Ints:
        begun, ended = (np.sort(group[side].to_numpy(np.int64)) for side in ("start", "end"))
        return begun.searchsorted(edges[:-1], "right") - ended.searchsorted(edges[:-1], "right")

    stages = [(str(stage), group, running(group)) for stage, group in spans.groupby("stage", sort=False, observed=True)]
    crowd = sum((active > 0 for _, _, active in stages), np.zeros(len(edges) - 1))
    parts = []
    for stage, group, active in stages:
        for model, own in group.groupby("model", sort=False, observed=True):
            weight = (running(own) if by_model else active) / (active * crowd).clip(min=1)
            parts.append(_Part(str(model), stage, weight, int((~own["failed"]).sum()) if stage == "infer" else 0))
    return edges, [*parts, _Part("", "other", (crowd == 0) * 1.0), _Part("", "total", np.ones_like(crowd))]


def _rows(trace: Trace, domain: Domain, edges: Ints, parts: list[_Part]) -> Iterator[dict[str, Any]]:
    used, covered = domain.between(edges)
    idle = _watts(*(figure[0] for figure in domain.between(trace.idle))) if trace.idle else np.nan
    for part in parts:
        duration, measured, joules = (float(part.weight @ each) for each in (np.diff(edges), covered, used))
        joules = joules or np.nan  # a counter that stood still has not measured 0 W
        coverage = min(measured / duration, 1) if duration else np.nan
        inferences = part.inferences * coverage or np.nan
        net = np.maximum(joules - idle * measured / 1e9, 0)
        basis = "measured" if _resolves(domain, edges, part) else UNRESOLVED
        yield {
            "domain": domain.name,
            "model": part.model,
            "stage": part.stage,
            "joules": joules,
            "watts": _watts(joules, measured),
            "joules_per_inference": joules / inferences,
            "inferences_per_joule": inferences / joules,
            "duration_ns": round(duration),
            "share": round(joules / used.sum(), 9),
            "coverage": round(coverage, 6),
            "idle_watts": idle,
            "net_joules": net,
            "net_joules_per_inference": net / inferences,
            "basis": "unavailable" if np.isnan(joules) else "partly sampled" if coverage < 0.99 else basis,
        }


def _watts(joules: float, ns: float) -> float:
    return joules / ns * 1e9 if ns else np.nan


def _resolves(domain: Domain, edges: Ints, part: _Part) -> bool:
    """Whether a stage lasts two samples, and fills most of the samples that it touches."""
    if part.stage == "total":
        return bool(edges[-1] >= domain.resolution_ns)
    elapsed = np.concatenate([[0], np.cumsum((part.weight > 0) * np.diff(edges))])
    inside = np.diff(np.interp(domain.time_ns, edges, elapsed))
    filled = inside / np.diff(domain.time_ns).clip(min=1)
    return bool(elapsed[-1] >= 2 * domain.resolution_ns and inside @ filled >= inside.sum() / 2)


def _by_type(trace: Trace, steady: pd.DataFrame) -> pd.DataFrame:
    if steady.empty:
        raise Unavailable("energy by layer type needs steady inferences: run the model more than once")
    layers = timings(trace)
    later = (1 - layers["first_ns"].fillna(0) / layers["total_ns"]).astype(float).fillna(0)
    time = (layers["self_ns"].astype(float) * later).groupby([layers["model"], layers["type"]], observed=True).sum()
    time = time[time > 0]
    shares = (time / time.groupby("model", observed=True).transform("sum")).rename("share").reset_index()
    if shares.empty:
        raise Unavailable("energy by layer type needs the layers' times: run with --detail layers")
    amounts = [column for column in steady.columns if column.removeprefix("net_") in ("joules", "joules_per_inference")]
    table = steady[["domain", "model", "stage", "watts", *amounts]].merge(shares, "left", on="model")
    table = table.fillna({"share": 1.0, "type": "unknown"})  # a model whose device shows no layers
    table[amounts] = table[amounts].mul(table["share"], axis=0)
    order = np.lexsort((-table["share"], table["model"].factorize()[0], table["domain"].factorize()[0]))
    columns = ["domain", "model", "stage", "type", amounts[0], "watts", *amounts[1:], "share"]
    return table.iloc[order][columns].assign(basis="apportioned by time").reset_index(drop=True)


def _untimed(trace: Trace) -> pd.DataFrame:
    rows = [
        {"domain": name.partition(".")[2], "stage": "total", "joules" if name.startswith(ENERGY) else "watts": value}
        for name, value in trace.untimed.items()
    ]
    table = pd.DataFrame(rows, columns=["domain", "stage", *FIGURES]).astype(dict.fromkeys(FIGURES, float))
    table = table.astype({"duration_ns": "Int64"}).assign(basis="the log has no times")
    table.attrs["notes"] = _unavailable(trace, set(table["domain"]))
    return table


def _notes(trace: Trace, found: list[Domain], table: pd.DataFrame) -> list[str]:
    notes = [note for domain in found for note in domain.notes]
    for domain in found:
        rows = table[table["domain"] == domain.name]
        if (coverage := rows["coverage"].iloc[-1]) < 0.99:
            notes.append(f"{domain.name} covers {units.percent(coverage)} of the run: its joules are of that part.")
        if (rows["basis"] == UNRESOLVED).any():
            pace = units.duration(float(f"{domain.resolution_ns:.2g}"))
            notes.append(f"Samples are {pace} apart: a stage {UNRESOLVED} is given the mean power around it.")
    if len(found) > 1:
        notes.append("Do not add domains up: some lie inside others.")
    return [*dict.fromkeys(notes), *_unavailable(trace, {domain.name for domain in found})]


def _unavailable(trace: Trace, shown: set[str]) -> list[str]:
    """Counters that exist and gave nothing. That a machine has no battery, say, is for `doctor` to tell."""
    whys = {s.name: "it has no two differing samples during the run" for s in trace.counters if s.unit}
    return [
        f"{domain} is unavailable: {why}."
        for name, why in (whys | trace.unavailable).items()
        if name.startswith((ENERGY, POWER)) and (domain := name.partition(".")[2]) not in {*shown, "gpu", "battery"}
    ]
