"""The HTML report: one file that works offline. Python prepares the figures; the scripts in static/ only draw them."""

from __future__ import annotations

from collections.abc import Callable
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from itttrace import units
from itttrace.errors import Error
from itttrace.names import printable, shorten
from itttrace.old_analysis.notices import notices
from itttrace.render import old_summary as summary
from itttrace.render.html import circumstances, graphs, grids, layers, samples, timeline, verdict
from itttrace.trace import Trace
from itttrace.views.document import Document

# Name in report.html: its title, and what prepares it. That returns nothing where there is nothing to say, and raises
# Error where the reader should know why the part is missing.
PARTS: dict[str, tuple[str, Callable[[Trace], Any]]] = {
    "layers": ("Layers", layers.table),
    "shares": ("Time by type", layers.shares),
    "tiles": ("Key figures", verdict.tiles),
    "budget": ("Budget", verdict.wall_time),
    "stages": ("Stages", verdict.stage_table),
    "findings": ("Findings", verdict.advice),
    "outliers": ("Slowest inferences", verdict.slowest),
    "timeline": ("Timeline", timeline.timeline),
    "graphs": ("Graphs", graphs.graphs),
    "placement": ("Placement", layers.placed),
    "tasks": ("Tasks", samples.tasks),
    "functions": ("Functions", samples.function_table),
    "flame": ("Flame graph", samples.flame),
    "memory": ("Memory", circumstances.memory_table),
    "energy": ("Energy", circumstances.energy_table),
    "setup": ("Set-up", circumstances.setup),
    "trust": ("Trust", circumstances.trust),
}


def page(trace: Trace) -> str:
    parts: dict[str, Any] = dict.fromkeys(PARTS)
    missing = {}
    for name, (title, prepare) in PARTS.items():
        try:
            parts[name] = prepare(trace)
        except Error as error:
            # A report gets passed on, and where the result lay is of no use to its readers.
            missing[title] = str(error).replace(f"{trace.run.path} ", f"{trace.run.path.name} ")
    title, *facts = summary.headline(trace).split(" · ")
    facts += [trace.run.machine["cpu"]] if trace.run.machine.get("cpu") else []
    return _render("report.html", title=title, facts=facts, notices=notices(trace), missing=missing, **parts)


def document(content: Document) -> str:
    """A plain page of titled tables and sentences, in the report's style."""
    sections = []
    for section in content.sections:
        grid = None
        if section.table is not None:
            grid = grids.grid(section.table.frame, columns=section.table.readable_columns)
            grid["notes"] = []
        sections.append((section.title, grid, section.lines))
    return _render("document.html", title=content.title, sections=sections)


def _render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters.update(duration=units.duration, percent=units.percent, plural=units.plural, shorten=shorten)
    environment.globals["static"] = lambda name: Markup((files(__name__) / "static" / name).read_text("utf-8"))
    return environment.get_template(template).render(values)
