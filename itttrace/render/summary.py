"""The one-screen summary that ends a run. `sections` is its content, for any format."""

from __future__ import annotations

import shlex
import signal
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TextIO

import pandas as pd
from rich.text import Text

from itttrace import units
from itttrace.analysis import energy, memory, placement
from itttrace.analysis.attribution import attribution
from itttrace.analysis.budget import PARTS, budget
from itttrace.analysis.functions import functions
from itttrace.analysis.layers import grouped, timings
from itttrace.analysis.notices import notices, overhead
from itttrace.analysis.spans import hotspots
from itttrace.analysis.stages import stages
from itttrace.analysis.tokens import tokens
from itttrace.errors import Unavailable
from itttrace.render import tables
from itttrace.render.names import for_markdown, printable, shorten
from itttrace.trace import Trace

TOP = 5
MOST_STAGES = 10


@dataclass
class Section:
    title: str
    table: pd.DataFrame | None = None
    lines: list[str] = field(default_factory=list)


def write(trace: Trace, file: TextIO) -> None:
    out = tables.console(file)
    out.print(Text(f"\n{printable(headline(trace))}", style="bold"))
    for section in sections(trace):
        out.print()
        if section.table is not None:
            tables.show(out, section.table)
        for line in section.lines:
            out.print(printable(line), style="yellow" if section.title == "Notices" else None)
    quoted = printable(shlex.quote(str(trace.run.path)))
    out.print(f"\nResult  {quoted}")
    for lead, (command, purpose) in zip(("Next", "", ""), _next_steps(trace, quoted), strict=False):
        out.print(Text.assemble(f"{lead:8}", (command, "cyan"), (f"  # {purpose}", "dim")))


def markdown(trace: Trace) -> str:
    parts = [f"### {for_markdown(headline(trace))}\n"]
    for section in sections(trace):
        parts.append(f"**{section.title}**\n")
        parts += [] if section.table is None else [tables.markdown(section.table)]
        parts += ["".join(f"- {for_markdown(line)}\n" for line in section.lines)] if section.lines else []
    return "\n".join(parts)


def headline(trace: Trace) -> str:
    run = trace.run
    words = [word.replace("\\", "/").rpartition("/")[2] if at < 2 else word for at, word in enumerate(run.command)]
    facts = [shorten(" ".join(words), 60) or f"{run.path.name} ({run.source})"]
    facts += [units.duration(run.duration_ns)] if run.duration_ns else []
    facts += [_ending(run.exit_status)] if run.exit_status else []
    facts += [
        f"{name} {run.versions[name.lower()].partition('-')[0]}"
        for name in ("OpenVINO", "VTune")
        if run.versions.get(name.lower())
    ]
    return " · ".join(facts)


def sections(trace: Trace) -> Iterator[Section]:
    """Whichever the input can supply."""
    parts: list[Callable[[Trace], Section | None]] = [_stages, _layers, _tasks, _functions, _resources, _notices]
    for part in parts:
        with suppress(Unavailable):
            if (section := part(trace)) and (section.table is not None or section.lines):
                yield section


def _stages(trace: Trace) -> Section:
    table = stages(trace)
    if table.empty:
        return Section(
            "Stages", lines=["This program did not use OpenVINO: no model was read, compiled or run."] * _saw_all(trace)
        )
    shown = table.loc[table["total_ns"].fillna(0).nlargest(MOST_STAGES).index.sort_values(), table.attrs["brief"]]
    shown.loc[shown["count"] == 1, ["p50_ns", "p99_ns"]] = pd.NA
    for name in {"failed", "truncated"} & set(shown):
        shown[name] = shown[name].astype("Int64").replace(0, pd.NA)
    lines = [f"… and {len(table) - MOST_STAGES} smaller rows in --table stages"] * (len(table) > MOST_STAGES)
    with suppress(Unavailable):
        lines += _tokens(trace)
    parts = budget(trace).sort_values("total_ns", ascending=False).query("share >= 0.005")
    shares = (f"{share:.0%} {PARTS[part]}" for part, share in zip(parts["part"], parts["share"], strict=True))
    return Section("Stages", shown, [*lines, *_warm_up(table), f"Wall time: {', '.join(shares)}."])


def _saw_all(trace: Trace) -> bool:
    return trace.run.source == "itttrace result" and not trace.paused and not trace.notices


def _warm_up(table: pd.DataFrame) -> Iterator[str]:
    steady = table[table["stage"] == "infer"].dropna(subset="p50_ns").sort_values("total_ns", ascending=False)
    firsts = table[table["stage"] == "first_infer"].set_index("model")["p50_ns"].dropna()
    for model, p50_ns in steady[steady["model"].isin(firsts.index)][["model", "p50_ns"]][:1].itertuples(index=False):
        first, typical = units.duration(firsts[model]), units.duration(p50_ns)
        yield f"First inference of {model}: {first}, {firsts[model] / max(p50_ns, 1):.1f}× the steady {typical}."


def _tokens(trace: Trace) -> Iterator[str]:
    for model, own in tokens(trace).groupby("model"):
        first, later = (own["duration_ns"][own["phase"] == phase] for phase in ("prefill", "decode"))
        rate = (
            f", then {units.duration(later.mean())} a token ({1e9 / later.mean():.1f} a second)" if len(later) else ""
        )
        yield f"{model}: {units.plural(len(own), 'token')}, the first after {units.duration(first.mean())}{rate}."


def _layers(trace: Trace) -> Section | None:
    table = timings(trace)
    if table.empty:
        return None
    time = "p50_ns" if table["p50_ns"].notna().any() else "mean_ns"
    several = ["model"] * (table["model"].head(TOP).nunique() > 1)
    types = grouped(table.assign(model=""), ["type"]).head(TOP)
    shares = (
        f"{kind or 'unknown'} {units.percent(share)}"
        for kind, share in zip(types["type"], types["share"].fillna(0), strict=True)
    )
    origin = " (means from OpenVINO's counters)" if (table["source"] == "counters").any() else ""
    lines = [f"{units.plural(len(table), 'layer')}{origin}, by type: {', '.join(shares)}."]
    return Section(
        "Top layers", table.head(TOP)[[*several, "layer", "type", "kernel", time, "total_ns", "share"]], lines
    )


def _tasks(trace: Trace) -> Section | None:
    """Of a program that is not about OpenVINO."""
    if attribution(trace).models or (table := hotspots(trace)).empty:
        return None
    table = table[table["domain"] != "itttrace"]
    return Section("Top tasks", table.head(TOP)) if len(table) else None


def _functions(trace: Trace) -> Section | None:
    table = functions(trace)
    return Section("Top functions", table.head(TOP)[table.attrs["brief"]]) if len(table) else None


def _resources(trace: Trace) -> Section:
    lines = (*placement.notices(trace), memory.headline(trace), energy.headline(trace), overhead(trace))
    return Section("Resources", lines=[line for line in lines if line])


def _notices(trace: Trace) -> Section:
    return Section("Notices", lines=notices(trace))


def _ending(status: int) -> str:
    with suppress(ValueError):
        return f"killed by {signal.Signals(-status).name}"
    return f"exit status {status}"


def _next_steps(trace: Trace, path: str) -> list[tuple[str, str]]:
    table = "layers" if len(timings(trace)) else "hotspots" if trace.labels else None
    table = table or ("functions" if trace.profile.samples is not None else "counters" if trace.counters else None)
    steps = [(f"itttrace report {path} -o report.html", "the whole review")]
    steps += [(f"itttrace report {path} --table {table}", "every row")] if table else []
    return steps + [(f"itttrace plot {path} -o timeline.png", "stages by thread")] * bool(attribution(trace).models)
