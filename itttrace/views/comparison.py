"""What is shown of a comparison: its verdicts, and its tables with their notes."""

from __future__ import annotations

import math
from collections.abc import Iterator

import pandas as pd

from itttrace import units
from itttrace.comparing import TABLE_NAMES, columns
from itttrace.comparing.differences import Differences
from itttrace.comparing.latency import UNCLEAR, LatencyChange
from itttrace.comparing.layers import Matching
from itttrace.comparing.noise import FASTER, SLOWER
from itttrace.errors import Error
from itttrace.tables.stages import RATE_NOTE
from itttrace.tables.table import Table
from itttrace.views import benchmark_verdict
from itttrace.views.document import Document, Section

MOST_SENTENCES = 10  # of verdicts, and of notes on matching
MOST_ROWS = 20
MOST_ROWS_OF = {"layers": 10, "types": 10}
CHIEF_SHARE = 0.25  # of a change, from which a layer is named in the verdict
VISIBLE_SHARE = 0.001

TITLES = {
    "setup": "What changed in the set-up",
    "latency": "Steady latency",
    "stages": "Stages (median)",
    "types": "Layer types, for each inference",
    "layers": "Layers, for each inference",
    "energy": "Energy",
}
WHEN_EMPTY = {
    "setup": "Nothing that was recorded.",
    "energy": "Not compared: it takes samples of energy in both runs.",
}
TIMES = ["base_ns", "new_ns", "delta_ns", "change"]
BRIEF = {
    "latency": [
        *("base_ns", "new_ns", "change", "verdict"),
        *("base_p50_ns", "new_p50_ns", "base_p99_ns", "new_p99_ns"),
        *("base_per_second", "new_per_second"),
    ],
    "stages": ["stage", "base_count", "new_count", *TIMES],
    "layers": ["layer", "type", *TIMES, "verdict"],
    "types": ["type", *TIMES, "verdict"],
}
FAST_CALLS = (
    "Base and new are the 10th percentile, here and for layers: interference spoils it least."
)


def table(found: Differences, name: str) -> Table:
    if name not in TABLE_NAMES:
        raise Error(f"a comparison has no table {name!r}: choose from {', '.join(TABLE_NAMES)}")
    return Table(found.frames[name], _brief(found, name), _notes(found, name))


def all_rows(found: Differences) -> Table:
    """The rows of every table, with its name in `table`."""
    parts = [found.frames[name].assign(table=name) for name in TABLE_NAMES]
    types: columns.Columns = {"table": columns.TEXT}
    for name in TABLE_NAMES:
        frame = found.frames[name]
        types |= {column: frame[column].dtype for column in frame.columns}
    return Table(columns.stacked(parts, types))


def document(found: Differences, top: int | None = None) -> Document:
    """With the `top` rows of each table; 0 is all."""
    return Document(_title(found), list(_sections(found, top)))


def table_document(found: Differences, name: str) -> Document:
    whole = table(found, name)
    return Document(_title(found), [Section(TITLES.get(name, name), whole, whole.notes)])


def _title(found: Differences) -> str:
    paths = found.analyses.map(lambda analysis: analysis.trace.run.path)
    return f"{paths.base} (base) → {paths.new} (new)"


def _sections(found: Differences, top: int | None) -> Iterator[Section]:
    if found.benchmark:
        yield Section("Verdict", lines=benchmark_verdict.sentences(found.benchmark))
    if found.latencies:
        yield _verdicts(found)
    for name, title in TITLES.items():
        if len(found.frames[name]):
            yield _table_section(found, name, top)
        elif name in WHEN_EMPTY:
            yield Section(title, lines=[WHEN_EMPTY[name]])
    if found.notices:
        yield Section("Notices", lines=found.notices, is_warning=True)


def _table_section(found: Differences, name: str, top: int | None) -> Section:
    whole = table(found, name)
    if top is None:
        top = MOST_ROWS_OF.get(name, MOST_ROWS)
    brief = whole.readable_columns
    if name == "latency":
        brief.remove("verdict")  # it stands above, in a sentence
    shown = Table(whole.frame.head(top or len(whole)), brief)

    lines = list(whole.notes)
    if omitted := len(whole) - len(shown):
        lines.insert(0, f"… and {omitted:,} more in --table {name}")
    return Section(TITLES[name], shown, lines)


def _brief(found: Differences, name: str) -> list[str]:
    frame = found.frames[name]
    keys = ["phase"]
    if _has_several_models(frame) or _has_several_models(found.frames["stages"]):
        keys = ["model", "phase"]
    others = [column for column in frame.columns if column not in ("model", "phase")]
    return keys + BRIEF.get(name, others)


def _has_several_models(frame: pd.DataFrame) -> bool:
    return "model" in frame and frame["model"].nunique() > 1


def _notes(found: Differences, name: str) -> list[str]:
    if name == "latency":
        return [benchmark_verdict.MEDIANS] if found.benchmark else [FAST_CALLS, RATE_NOTE]
    if name == "layers":
        known = [each for each in found.matchings if not any(map(math.isnan, each.matched))]
        return [_matching_note(matching) for matching in known[:MOST_SENTENCES]]
    return []


def _matching_note(matching: Matching) -> str:
    parts = []
    for (side, matched), attached in zip(matching.matched.items(), matching.attached, strict=True):
        part = f"{matched:.1%} in {side}"
        if attached >= VISIBLE_SHARE:
            part += f" ({attached:.1%} as added conversions)"
        parts.append(part)
    return f"Layer time matched in {matching.subject}: {', '.join(parts)}."


def _verdicts(found: Differences) -> Section:
    layers = found.frames["layers"]
    lines = [_verdict(latency, layers) for latency in found.latencies[:MOST_SENTENCES]]
    if len(found.latencies) > MOST_SENTENCES:
        lines.append("… and more in --table latency")
    return Section("Verdict", lines=lines)


def _verdict(latency: LatencyChange, layers: pd.DataFrame) -> str:
    times = latency.fast_ns.map(units.duration)
    line = f"{latency.subject}: {latency.verdict}, {times.base} → {times.new}"
    if not latency.has_range:
        counts = latency.measured.map(lambda side: side.count)
        return f"{line} ({counts.base:,} and {counts.new:,} steady calls)."

    line += f", {latency.change:+.1%}"
    line += f" ({latency.low_change:+.1%} to {latency.high_change:+.1%} with noise)"
    if latency.verdict == UNCLEAR:
        line += f", but the median {latency.p50_change:+.1%}"
    if not latency.same_shapes:
        line += ", on other input shapes"
    line += "."
    if chief := _chief_layer(latency, layers):
        line += f" {chief}"
    return line


def _chief_layer(latency: LatencyChange, layers: pd.DataFrame) -> str | None:
    """A sentence on the layer that explains most of a change, if it explains much."""
    if latency.verdict not in (SLOWER, FASTER):
        return None
    own = latency.subject.rows_of(layers)
    shares = own["delta_ns"].astype(float) / latency.delta_ns
    if not (shares >= CHIEF_SHARE).any():
        return None
    chief = own.iloc[int(shares.argmax())]
    return f"{chief['layer']} accounts for {units.duration(abs(chief['delta_ns']))} of that."
