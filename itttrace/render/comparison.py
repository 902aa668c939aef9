"""A comparison as text, Markdown or HTML, or as one table of all its rows."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TextIO

import pandas as pd
from rich.text import Text

from itttrace import units
from itttrace.names import for_markdown, printable
from itttrace.old_analysis.comparison import COLUMNS, SPREAD, Comparison
from itttrace.old_analysis.comparison.noise import FASTER, SLOWER
from itttrace.render import old_tables as tables
from itttrace.render.old_summary import Section

TOP = 10
TIMES = ["base_ns", "new_ns", "delta_ns", "change"]
BRIEF = {
    "latency": [
        "base_ns",
        "new_ns",
        "change",
        "verdict",
        *(name for name in SPREAD if name.endswith(("_ns", "second"))),
    ],
    "stages": ["stage", "base_count", "new_count", *TIMES],
    "layers": ["layer", "type", *TIMES, "verdict"],
    "types": ["type", *TIMES, "verdict"],
}
NOTES = {"latency": ["Base and new are the 10th percentile, here and for layers: interference spoils it least."]}
TITLES = {
    "setup": "What changed in the set-up",
    "latency": "Steady latency",
    "stages": "Stages (median)",
    "types": "Layer types, for each inference",
    "layers": "Layers, for each inference",
    "energy": "Energy",
}


def write(comparison: Comparison, form: str, file: TextIO, name: str | None = None, top: int | None = None) -> None:
    """The table of that name, or else all of the comparison."""
    if form == "html":
        from itttrace.render import html
        from itttrace.tables.table import Table
        from itttrace.views import document

        whole = [Section(TITLES.get(name, name), table(comparison, name))] if name else sections(comparison, top or 0)
        parts = []
        for one in whole:
            shown = None if one.table is None else Table(one.table, one.table.attrs.get("brief"))
            notes = [] if one.table is None else one.table.attrs.get("notes", [])
            parts.append(document.Section(one.title, shown, [*notes, *one.lines]))
        file.write(html.document(document.Document(_title(comparison), parts)))
    elif name or form in ("csv", "json"):
        tables.write(table(comparison, name) if name else _all_rows(comparison), form, file, top)
    elif form == "markdown":
        file.write(f"### {for_markdown(_title(comparison))}\n")
        for section in sections(comparison, top):
            file.write(f"\n**{section.title}**\n")
            file.write("" if section.table is None else f"\n{tables.markdown(section.table)}")
            file.write("\n" * bool(section.lines) + "".join(f"- {for_markdown(line)}\n" for line in section.lines))
    else:
        out = tables.console(file)
        out.print(Text(printable(_title(comparison)), style="bold"))
        for section in sections(comparison, top):
            out.print(Text(f"\n{section.title}", style="bold cyan"))
            if section.table is not None:
                tables.show(out, section.table)
            for line in section.lines:
                out.print(printable(line), style="yellow" if section.title == "Notices" else None)


def table(comparison: Comparison, name: str) -> pd.DataFrame:
    found: pd.DataFrame = getattr(comparison, name).copy()
    several = comparison.stages["model"].nunique() > 1 or found.get("model", pd.Series()).nunique() > 1
    keys = [key for key in ("model", "phase") if key in found and (several or key == "phase")]
    found.attrs["brief"] = keys + BRIEF.get(name, [column for column in found if column not in ("model", "phase")])
    found.attrs["notes"] = list(_matched(comparison)) if name == "layers" else NOTES.get(name, [])
    return found


def sections(comparison: Comparison, top: int | None = None) -> Iterator[Section]:
    """With the `top` rows of each table; 0 is all."""
    if verdicts := [_verdict(comparison, row) for row in comparison.latency.to_dict("records")]:
        yield Section("Verdict", lines=verdicts[:TOP] + ["… and more in --table latency"] * (len(verdicts) > TOP))
    for name, title in TITLES.items():
        rows = table(comparison, name)
        most = (TOP * (1 if name in ("layers", "types") else 2) if top is None else top) or len(rows)
        lines = [f"… and {len(rows) - most:,} more in --table {name}"] * (len(rows) > most) + rows.attrs["notes"]
        if len(rows):
            shown = rows.head(most)[rows.attrs["brief"]].drop(columns=["verdict"] * (name == "latency"))
            shown.attrs = {}
            yield Section(title, shown, lines)
        elif name == "setup":
            yield Section(title, lines=["Nothing that was recorded."])
        elif name == "energy":
            yield Section(title, lines=["Not compared: it takes samples of energy in both runs."])
    if comparison.notices:
        yield Section("Notices", lines=comparison.notices)


def _title(comparison: Comparison) -> str:
    return f"{comparison.base.path} (base) → {comparison.new.path} (new)"


def _verdict(comparison: Comparison, row: dict[Any, Any]) -> str:
    name = f"{row['model']} {row['phase']}".strip()
    line = f"{name}: {row['verdict']}, {units.duration(row['base_ns'])} → {units.duration(row['new_ns'])}"
    if pd.isna(row["low_change"]):
        return f"{line} ({row['base_count']:,} and {row['new_count']:,} steady calls)."
    line += f", {row['change']:+.1%} ({row['low_change']:+.1%} to {row['high_change']:+.1%} with noise)"
    line += f", but the median {row['p50_change']:+.1%}" if row["verdict"] == "unclear" else ""
    line += "." if row["same_shapes"] else ", on other input shapes."
    layers = comparison.layers
    layers = layers[(layers["model"] == row["model"]) & layers["phase"].isin((row["phase"], ""))]
    if row["verdict"] in (SLOWER, FASTER) and len(layers):
        shares = layers["delta_ns"].astype(float) / row["delta_ns"]
        if shares.max() >= 0.25:
            chief = layers.loc[shares.idxmax()]
            line += f" {chief['layer']} accounts for {units.duration(abs(shares.max() * row['delta_ns']))} of that."
    return line


def _matched(comparison: Comparison) -> Iterator[str]:
    for row in comparison.matching.dropna().to_dict("records")[:TOP]:
        sides = []
        for side in ("base", "new"):
            matched, attached = row[f"{side}_matched_share"], row[f"{side}_attached_share"]
            sides.append(f"{matched:.1%} in {side}" + f" ({attached:.1%} as added conversions)" * (attached >= 0.001))
        name = f"{row['model']} {row['phase']}".strip()
        yield f"Layer time matched in {name}: {', '.join(sides)}."


def _all_rows(comparison: Comparison) -> pd.DataFrame:
    """The rows of every table, with its name in `table`."""
    parts = [getattr(comparison, name).assign(table=name) for name in COLUMNS]
    kinds = {"table": object, **{column: kind for part in parts for column, kind in part.dtypes.items()}}
    rows = [row for part in parts for row in tables.records(part)]
    return pd.DataFrame(rows, columns=list(kinds), dtype=object).astype(kinds)
