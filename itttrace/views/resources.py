"""What the summary, the plots and the page all show of memory and energy."""

from __future__ import annotations

import re

import pandas as pd

from itttrace import units
from itttrace.analysis import Analysis
from itttrace.analysis.resources.domains import require_domains
from itttrace.analysis.resources.energy import FULL_COVERAGE, TOTAL, Basis
from itttrace.errors import Unavailable
from itttrace.tables.energy import energy
from itttrace.trace import Series

# Domains that one sentence can do without.
INNER_DOMAIN = re.compile("core|dram|plane|^cor|^gfx|^ram|/", re.IGNORECASE)
DOMAINS_IN_SENTENCE = 2


def memory_sentence(analysis: Analysis) -> str | None:
    try:
        memory = analysis.memory
    except Unavailable:
        return None
    peak = f"Memory: peak {units.size(memory.peak_bytes)}"
    if memory.growth:
        return f"{peak}, growing by {units.size(memory.growth)} an inference."
    return f"{peak}."


def energy_sentence(analysis: Analysis) -> str | None:
    try:
        frame = energy(analysis).frame
    except Unavailable:
        return None
    domains = list(frame["domain"].unique())
    outer = [domain for domain in domains if not INNER_DOMAIN.search(domain)]
    clauses = [
        f"{domain} used {_energy_figures(frame[frame['domain'] == domain])}"
        for domain in (outer or domains)[:DOMAINS_IN_SENTENCE]
    ]
    unnamed = len(outer) - len(clauses)
    if unnamed > 0:
        clauses.append(f"{unnamed} more in --table energy")
    return f"Energy: {'; '.join(clauses)}."


def _energy_figures(of_domain: pd.DataFrame) -> str:
    stages = of_domain.set_index("stage").to_dict("index")
    total = stages[TOTAL]
    by_unit = {"J": total["joules"], "W": total["watts"]}
    if steady := stages.get("infer"):
        unit = "J an inference"
        if steady["basis"] == Basis.UNRESOLVED.value:
            unit += f" ({steady['basis']})"
        by_unit[unit] = steady["joules_per_inference"]

    known = [f"{units.number(value)} {unit}" for unit, value in by_unit.items() if pd.notna(value)]
    figures = ", ".join(known)
    if total["coverage"] < FULL_COVERAGE:
        return f"{figures} over {units.percent(total['coverage'])} of the run"
    return figures


def power_curves(analysis: Analysis) -> list[Series]:
    """Watts for each domain, as `PowerDomain.curve` describes them. Raises Unavailable."""
    trace = analysis.trace
    if trace.untimed:
        why = " ".join(trace.notices).removesuffix(".")
        raise Unavailable(f"no power against time: {why}")
    require_domains(trace, analysis.power_domains)
    end_ns = trace.end_ns()
    return [domain.curve(end_ns) for domain in analysis.power_domains]
