"""What the run used, what it ran on, and how far its figures can be trusted."""

from __future__ import annotations

import shlex
from datetime import datetime, timezone
from typing import Any

from itttrace import units
from itttrace.old_analysis.attribution import attribution
from itttrace.old_analysis.energy import energy
from itttrace.old_analysis.layers import timings
from itttrace.old_analysis.memory import memory
from itttrace.old_analysis.models import by_label, models
from itttrace.old_analysis.notices import overhead
from itttrace.render.html.grids import Grid, grid, text
from itttrace.trace import Trace

MOST_MODELS = 20
FEW = 100  # steady inferences, below which the 99th percentile says little
NAMES = {"os": "OS", "cpu": "CPU", "itttrace": "itttrace", "openvino": "OpenVINO", "vtune": "VTune"}
SOURCES = {
    "itt": "measured in each inference, from OpenVINO's ITT events",
    "counters": "means from OpenVINO's performance counters, which have no start: they are not on the timeline",
}


def memory_table(trace: Trace) -> Grid | None:
    return grid(memory(trace), 20, "memory") if trace.run.source == "itttrace result" else None


def energy_table(trace: Trace) -> Grid | None:
    expected = trace.counters or trace.untimed or trace.unavailable
    return grid(energy(trace), 60, "energy") if expected else None


def setup(trace: Trace) -> dict[str, Any]:
    run = trace.run
    started = run.start_unix_ns and datetime.fromtimestamp(run.start_unix_ns // 10**9, timezone.utc)
    about = {
        "Input": f"{run.path.name} ({run.source})",
        "Command": shlex.join(run.command),
        "Started": f"{started:%Y-%m-%d %H:%M:%S} UTC" if started else "",
        "Duration": units.duration(run.duration_ns) if run.duration_ns else "",
        "Exit status": "" if run.exit_status is None else str(run.exit_status),
        "Detail": run.detail,
    }
    lists = {"Run": about, "Machine": _titled(run.machine), "Versions": _titled(run.versions)}
    known = list(by_label(trace).items())[:MOST_MODELS]
    return {
        "lists": {title: {name: text(str(v)) for name, v in facts.items() if v} for title, facts in lists.items()},
        "models": grid(models(trace), MOST_MODELS, "models") if known else None,
        "settings": {label: model.settings for label, model in known if model.settings},
    }


def trust(trace: Trace) -> list[str]:
    """What kind of figure each is. What went wrong is in the notices."""
    timed, calls = timings(trace), attribution(trace).calls
    lines = [f"Layer times are {SOURCES[source]}." for source in timed["source"].unique()]
    if len(timed) and any(model.graph for model in by_label(trace).values()):
        lines.append("Operations and bytes are derived from the model's graph, and rates from those and the times.")
    if 0 < (steady := int((~calls["first"].astype(bool)).sum())) < FEW:
        lines.append(f"With only {units.plural(steady, 'steady inference')}, p99 is little more than the slowest.")
    if trace.profile.samples is not None:
        lines.append("Function times are estimates from VTune's samples; those near the sampling interval are noise.")
    return lines + [line for line in [overhead(trace)] if line]


def _titled(facts: dict[str, str]) -> dict[str, str]:
    return {NAMES.get(name) or name.replace("_", " ").capitalize(): value for name, value in facts.items()}
