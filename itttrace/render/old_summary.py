"""The one-screen summary that ends a run, which as Markdown is the short report for a pull request."""

from __future__ import annotations

import shlex
import signal
import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TextIO

import pandas as pd
from rich.text import Text

from itttrace import units, vocabulary
from itttrace.errors import Unavailable
from itttrace.names import for_markdown, printable, shorten
from itttrace.old_analysis import energy, memory, placement
from itttrace.old_analysis.attribution import attribution
from itttrace.old_analysis.budget import PARTS, budget
from itttrace.old_analysis.findings import findings
from itttrace.old_analysis.functions import functions
from itttrace.old_analysis.layers import grouped, timings
from itttrace.old_analysis.notices import notices, overhead
from itttrace.old_analysis.spans import hotspots
from itttrace.old_analysis.stages import stages
from itttrace.old_analysis.tokens import tokens
from itttrace.render import old_tables as tables
from itttrace.trace import Trace

TOP = 5
MOST_STAGES = 10
MOST_FINDINGS = 2


@dataclass
class Section:
    title: str
    table: pd.DataFrame | None = None
    lines: list[str] = field(default_factory=list)


@dataclass
class Digest:
    headline: str
    sections: list[Section]
    path: str
    next_steps: list[tuple[str, str]]  # a command, and what it is for


def digest(trace: Trace) -> Digest:
    """Whichever sections the input can supply."""
    parts: list[Callable[[Trace], Section | None]] = [_stages, _layers, _tasks, _functions, _findings, _also, _notices]
    sections = []
    for part in parts:
        with suppress(Unavailable):
            if (section := part(trace)) and (section.table is not None or section.lines):
                sections.append(section)
    path = printable(shlex.quote(str(trace.run.path)))
    return Digest(headline(trace), sections, path, list(_next_steps(trace, path)))


def write(summary: Digest, file: TextIO) -> None:
    out = tables.console(file)
    out.print(Text(f"\n{printable(summary.headline)}", style="bold"))
    for section in summary.sections:
        out.print()
        if section.table is not None:
            tables.show(out, section.table)
        for line in section.lines:
            width = out.width if tables.has_width(file) else sys.maxsize  # in a log, a sentence stays one line
            wrapped = textwrap.fill(printable(line), width, subsequent_indent="  ", break_on_hyphens=False)
            out.print(wrapped, style="yellow" if section.title in ("Findings", "Notices") else None)
    out.print(f"\nResult  {summary.path}")
    for number, (command, purpose) in enumerate(summary.next_steps):
        out.print(Text.assemble(f"{'' if number else 'Next':8}", (command, "cyan"), (f"  # {purpose}", "dim")))


def write_markdown(summary: Digest, file: TextIO) -> None:
    file.write(f"### {for_markdown(summary.headline)}\n")
    for section in summary.sections:
        file.write(f"\n**{section.title}**\n")
        if section.table is not None:
            file.write(f"\n{tables.markdown(section.table)}")
        if section.lines:
            file.write("\n" + "".join(f"- {for_markdown(line)}\n" for line in section.lines))


def headline(trace: Trace) -> str:
    run = trace.run
    words = [word.replace("\\", "/").rpartition("/")[2] if at < 2 else word for at, word in enumerate(run.command)]
    facts = [shorten(" ".join(words), 60) or f"{run.path.name} ({run.source})"]
    if run.duration_ns:
        facts.append(units.duration(run.duration_ns))
    if run.exit_status:
        facts.append(_ending(run.exit_status))
    for name in ("OpenVINO", "VTune"):
        if version := run.versions.get(name.lower()):
            facts.append(f"{name} {version.partition('-')[0]}")
    return " · ".join(facts)


def _stages(trace: Trace) -> Section:
    table, section = stages(trace), Section("Stages")
    if table.empty:
        if trace.run.source == "itttrace result" and not trace.paused:
            section.lines.append("No OpenVINO activity: the trace shows no model being read, compiled or run.")
        return section
    shown = tables.brief(table.loc[table["total_ns"].fillna(0).nlargest(MOST_STAGES).index.sort_values()]).copy()
    shown.loc[shown["count"] == 1, ["p50_ns", "p99_ns"]] = pd.NA
    for name in {"failed", "truncated"} & set(shown):
        shown[name] = shown[name].astype("Int64").where(shown[name] > 0)
    if len(table) > MOST_STAGES:
        section.lines.append(f"… and {len(table) - MOST_STAGES} smaller rows, in --table stages.")
    try:
        section.lines += _tokens(trace)
    except Unavailable:
        section.lines += _warm_up(table)
    parts = budget(trace).sort_values("total_ns", ascending=False).query("share >= 0.01")
    shares = (f"{PARTS[part]} {share:.0%}" for part, share in zip(parts["part"], parts["share"], strict=True))
    return Section("Stages", shown, [*section.lines, f"Wall time: {'; '.join(shares)}."])


def _warm_up(table: pd.DataFrame) -> Iterator[str]:
    steady = table[table["stage"] == "infer"].dropna(subset="p50_ns").sort_values("total_ns", ascending=False)
    firsts = table[table["stage"] == "first_infer"].set_index("model")["p50_ns"].dropna()
    for model, p50_ns in steady[steady["model"].isin(firsts.index)][["model", "p50_ns"]][:1].itertuples(index=False):
        first, typical = units.duration(firsts[model]), units.duration(p50_ns)
        yield f"First inference of {model}: {first}, {firsts[model] / max(p50_ns, 1):.1f}× the steady {typical}."


def _tokens(trace: Trace) -> Iterator[str]:
    for model, own in tokens(trace).groupby("model"):
        first, later = (own["duration_ns"][own["phase"] == phase] for phase in ("prefill", "decode"))
        rate = f", then {units.duration(later.mean())} each ({1e9 / later.mean():.1f} a second)" if len(later) else ""
        yield f"{model}: {units.plural(len(own), 'token')}, the first after {units.duration(first.mean())}{rate}."


def _layers(trace: Trace) -> Section | None:
    table = timings(trace)
    if table.empty:
        return None
    time = "p50_ns" if table["p50_ns"].notna().any() else "mean_ns"
    several = ["model"] if table["model"].head(TOP).nunique() > 1 else []
    types = grouped(table.assign(model=""), ["type"]).head(TOP).fillna({"share": 0})
    shares = (f"{row['type'] or 'unknown'} {units.percent(row['share'])}" for row in types.to_dict("records"))
    origin = " (means from OpenVINO's counters)" if (table["source"] == "counters").any() else ""
    lines = [f"{units.plural(len(table), 'layer')}{origin}, by type: {', '.join(shares)}."]
    columns = [*several, "layer", "type", "kernel", time, "total_ns", "share"]
    return Section("Top layers", table.head(TOP)[columns], lines)


def _tasks(trace: Trace) -> Section | None:
    """Of a program that is not about OpenVINO."""
    if attribution(trace).models:
        return None
    table = hotspots(trace)
    table = table[table["domain"] != vocabulary.PROBE_DOMAIN]
    return Section("Top tasks", table.head(TOP)) if len(table) else None


def _functions(trace: Trace) -> Section | None:
    table = functions(trace)
    return Section("Top functions", tables.brief(table.head(TOP))) if len(table) else None


def _findings(trace: Trace) -> Section:
    rows = findings(trace).head(MOST_FINDINGS)
    return Section("Findings", lines=[f"{row['evidence']} {row['advice']}" for row in rows.to_dict("records")])


def _also(trace: Trace) -> Section:
    lines = (*placement.notices(trace), memory.headline(trace), energy.headline(trace), overhead(trace))
    return Section("Resources", lines=[line for line in lines if line])


def _notices(trace: Trace) -> Section:
    return Section("Notices", lines=notices(trace))


def _ending(status: int) -> str:
    with suppress(ValueError):
        return f"killed by {signal.Signals(-status).name}"
    return f"exit status {status}"


def _next_steps(trace: Trace, path: str) -> Iterator[tuple[str, str]]:
    yield f"itttrace report {path} -o report.html", "the whole review"
    holds = {
        "layers": len(timings(trace)),
        "functions": trace.profile.samples is not None,
        "hotspots": trace.threads,
        "counters": trace.counters,
    }
    if table := next((name for name, held in holds.items() if held), None):
        yield f"itttrace report {path} --table {table}", "every row"
    if trace.threads:
        yield f"itttrace plot {path} -o timeline.png", "stages by thread"
