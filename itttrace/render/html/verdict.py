"""What the report opens with: key figures, the budget, the stages and the findings."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import pandas as pd

from itttrace import units
from itttrace.errors import Unavailable
from itttrace.names import shorten
from itttrace.old_analysis import energy, memory
from itttrace.old_analysis.attribution import attribution
from itttrace.old_analysis.budget import PARTS, budget
from itttrace.old_analysis.findings import findings
from itttrace.old_analysis.functions import functions
from itttrace.old_analysis.layers import timings
from itttrace.old_analysis.outliers import outliers
from itttrace.old_analysis.stages import stages
from itttrace.old_analysis.tokens import tokens
from itttrace.render import old_tables as tables
from itttrace.render import palette
from itttrace.render.html.grids import Grid, grid
from itttrace.trace import Trace, once

NOTABLE = 0.2  # of a typical inference: a smaller excess is jitter, with no layer to blame
COLOURS = {
    "startup": palette.MIST,
    "read": palette.stage_colour("read"),
    "compile": palette.stage_colour("compile"),
    "layers": palette.stage_colour("infer"),
    "inference": palette.stage_colour("infer"),
    "outside_layers": palette.SKY,
    "waiting": palette.INDIGO,
    "user_tasks": palette.PINK,
    "itttrace": palette.YELLOW,
    "not_recorded": palette.WINE,
}


class Tile(NamedTuple):
    title: str
    figure: str
    remark: str = ""


class Share(NamedTuple):
    name: str
    total_ns: int
    share: float
    colour: str


def tiles(trace: Trace) -> list[Tile]:
    found: list[Tile] = []
    for part in (_inference, _counted, _generation, _sampled, _memory, _energy):
        with suppress(Unavailable):
            found += part(trace)
    return found


def wall_time(trace: Trace) -> list[Share]:
    if not trace.labels:
        return []
    table = budget(trace).query("share > 0")
    return [
        Share(PARTS[part], total_ns, share, COLOURS.get(part, palette.GREY))
        for part, total_ns, share in table[["part", "total_ns", "share"]].itertuples(index=False)
    ]


def stage_table(trace: Trace) -> Grid | None:
    if not trace.labels or (table := _stages(trace).copy()).empty:
        return None
    table.loc[table["count"] == 1, ["p50_ns", "p99_ns"]] = pd.NA
    return grid(table, 40, "stages")


def advice(trace: Trace) -> dict[str, Any] | None:
    """No rows is a verdict too, if there was a model to look at."""
    table = findings(trace)
    if table.empty and not attribution(trace).models:
        return None
    return {"rows": tables.records(table), "notes": table.attrs.get("notes", [])}


def slowest(trace: Trace) -> Grid | None:
    if not len(attribution(trace).calls):
        return None
    table = outliers(trace)
    table = table[table["excess_ns"] > NOTABLE * table["typical_ns"]]
    return grid(table, 8, "outliers") if len(table) else None


@once
def _stages(trace: Trace) -> pd.DataFrame:
    return stages(trace)


def _inference(trace: Trace) -> Iterator[Tile]:
    """Of the model that took the most time in inferences."""
    table = _stages(trace).dropna(subset="p50_ns")
    calls = table[table["stage"].isin(("first_infer", "infer"))]
    if table.empty:
        return
    model = (calls if len(calls) else table).groupby("model")["total_ns"].sum().idxmax()
    own = table[table["model"] == model].set_index("stage").to_dict("index")
    of = f" of {model}" if calls["model"].nunique() > 1 else ""
    if steady := own.get("infer"):
        yield Tile(f"Latency{of}", units.duration(steady["p50_ns"]), f"median; p99 {units.duration(steady['p99_ns'])}")
        if pd.notna(rate := steady["per_second"]):
            yield Tile("Throughput", f"{units.number(rate)} /s", "while a call was running")
    if first := own.get("first_infer"):
        ratio = f"{first['p50_ns'] / max(steady['p50_ns'], 1):.1f}× the median" if steady else ""
        yield Tile("First inference", units.duration(first["p50_ns"]), ratio)
    if setup := own.get("compile") or own.get("import"):
        cached = "compile" not in own or (pd.notna(setup["cache_hit"]) and setup["cache_hit"])
        yield Tile("Compilation", units.duration(setup["total_ns"]), "loaded already compiled" * bool(cached))


def _counted(trace: Trace) -> Iterator[Tile]:
    if not len(attribution(trace).calls) and len(table := timings(trace)):
        yield Tile("Time in layers", units.duration(table["mean_ns"].sum()), "an inference, by the counters' means")


def _generation(trace: Trace) -> Iterator[Tile]:
    table = tokens(trace)
    first, later = (table["duration_ns"][table["phase"] == phase].dropna() for phase in ("prefill", "decode"))
    if len(first) and later.sum():
        yield Tile(
            "Tokens", f"{units.number(1e9 / later.mean())} /s", f"the first after {units.duration(first.mean())}"
        )


def _sampled(trace: Trace) -> Iterator[Tile]:
    samples = trace.profile.samples
    if samples is not None and "cpu_ns" in samples and (cpu_ns := samples["cpu_ns"].sum() + trace.profile.unlisted_ns):
        elapsed = f"in {units.duration(trace.run.duration_ns)} elapsed" if trace.run.duration_ns else ""
        yield Tile("Sampled CPU time", units.duration(cpu_ns), elapsed)
    for row in tables.records(functions(trace).head(1).dropna(subset="share")):
        yield Tile("Hottest function", units.percent(row["share"]), shorten(row["function"], 40))


def _memory(trace: Trace) -> Iterator[Tile]:
    peak, rate = memory.memory(trace)["peak_bytes"].iloc[-1], memory.growth(trace)
    yield Tile("Peak memory", units.size(peak), f"grows {units.size(rate)} an inference" if rate else "resident")


def _energy(trace: Trace) -> Iterator[Tile]:
    """Domains lie inside one another, so the largest stands for the machine."""
    totals = energy.energy(trace).query("stage == 'total'").dropna(subset="joules")
    for row in tables.records(totals.nlargest(1, "joules")):
        watts = f", {units.number(row['watts'])} W on average" if row["watts"] else ""
        yield Tile("Energy", f"{units.number(row['joules'])} J", f"{row['domain']}{watts}")
