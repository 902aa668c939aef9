"""The layers of one call."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from itttrace import units, vocabulary
from itttrace.errors import Error
from itttrace.old_analysis.inferences import inferences
from itttrace.old_analysis.layer_runs import layer_keys, layer_runs
from itttrace.old_analysis.models import by_label
from itttrace.render.palette import type_colour
from itttrace.render.plots import scales, style
from itttrace.render.plots.bars import MERGED, Bars, draw_lane
from itttrace.render.plots.layers import timed_layers, type_legend
from itttrace.trace import Trace

END_TO_END = (
    "Start times were not measured: these are the mean times of OpenVINO's performance counters, "
    "laid end to end in the order that it lists them."
)


class Call(NamedTuple):
    title: str
    duration_ns: int
    runs: pd.DataFrame  # layer, type, start (from that of the call), duration, self_ns
    notes: list[str]


def draw(trace: Trace, model: str | None = None, index: int | None = None, top: int = 20) -> Figure:
    """By default, the steady call of median duration, of the model that takes the most time."""
    label = str(timed_layers(trace, model).groupby("model")["self_ns"].sum().idxmax())
    call = _measured(trace, label, index) or _from_counters(trace, label, index)
    runs = call.runs.assign(end=call.runs["start"] + call.runs["duration"], colour=call.runs["type"].map(type_colour))
    layers = runs.groupby("layer", sort=False)
    longest = layers["self_ns"].sum().nlargest(top).index
    names = list(layers["start"].min()[longest].sort_values().index)
    within = 0, max(call.duration_ns, int(runs["end"].max()), 1)

    def lane(own: pd.DataFrame) -> dict[str, Bars]:
        return {str(colour): Bars(within).add(same["start"], same["end"]) for colour, same in own.groupby("colour")}

    whole = lane(runs[runs["self_ns"] == runs["duration"]])  # of an If or a Loop, the layers in its body
    notes = call.notes + [MERGED] * any(bars.fill is not None for bars in whole.values())
    if len(names) < len(layers):
        notes.append(f"The top row has every layer. Beneath it, in order: the {len(names)} longest of {len(layers):,}.")
    figure = style.page(trace, call.title, max(0.7 + style.ROW * (len(names) + 1.5), 2.4), notes)
    axes = figure.subplots()
    axes.barh(0, within[1], 0.9, color=style.FAINT, zorder=0.9)
    draw_lane(axes, 0, 0.9, whole, to_scale=whole)
    for y, name in enumerate(names, 1):
        own = layers.get_group(name)
        draw_lane(axes, y, 0.7, lane(own))
        words = units.duration(own["duration"].sum()) + f" in {len(own):,} runs" * (len(own) > 1)
        _caption(axes, y, words, own["start"].min(), own["end"].max(), within[1])
    style.rows(axes, ["all layers", *style.texts(names)])
    axes.get_yticklabels()[0].set_fontweight("bold")
    axes.set(
        xlim=within, xlabel="Mean times, end to end" if END_TO_END in notes else "Time since the start of the call"
    )
    scales.linear(axes.xaxis, scales.TIME, 7)
    outside = 1 - runs["self_ns"].sum() / within[1]
    entries = type_legend(runs["type"], runs["self_ns"] / within[1])
    style.legend(axes, entries | ({f"outside layers {units.percent(outside)}": style.FAINT} if outside > 0 else {}))
    return figure


def _caption(axes: Axes, y: int, words: str, start: int, end: int, limit: int) -> None:
    """Beside the bar, on the side that has more room; on it, if neither has enough."""
    if max(start, limit - end) < limit * len(words) / 70:
        box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.85, "lw": 0}
        axes.text((start + end) / 2, y, words, ha="center", va="center", size=8, bbox=box)
    else:
        x, gap, side = (start, -5, "right") if start > limit - end else (end, 5, "left")
        axes.annotate(words, (x, y), (gap, 0), textcoords="offset points", ha=side, va="center", size=8)


def _measured(trace: Trace, label: str, index: int | None) -> Call | None:
    if not trace.labels:
        return None
    calls = inferences(trace)
    calls = calls[calls["model"] == label]
    timed = calls[calls["layers_ns"].notna() & calls["duration_ns"].notna()]
    if timed.empty:
        return None
    if index is None:
        steady = timed[(timed["stage"] == "infer") & ~timed["failed"] & ~timed["truncated"]]
        ranked = (steady if len(steady) else timed)["duration_ns"].sort_values()
        row = ranked.index[(len(ranked) - 1) // 2]
        which = f"the median of {units.plural(len(steady), 'steady call')}" if len(steady) > 1 else ""
    else:
        if not -len(calls) <= index < len(calls):
            raise Error(f"{label} has no inference {index}: choose from 0 to {len(calls) - 1}")
        row, which = calls.index[index], ""
        if row not in timed.index:
            raise Error(f"no layer was recorded in inference {index} of {label}: choose another")
    call = calls.loc[row].to_dict()
    columns = [
        np.array([runs.layer[own], runs.start[own] - call["start_ns"], runs.duration[own], runs.self_time[own]])
        for runs in layer_runs(trace)
        if (own := runs.inference == row).any()
    ]
    layer, start, duration, self_ns = np.concatenate(columns, axis=1)
    runs = layer_keys(trace).take(layer).assign(start=start, duration=duration, self_ns=self_ns)
    flags = [word for word, flag in (("it failed", "failed"), ("it never ended", "truncated")) if call[flag]]
    facts = [which, "the first call" * (call["stage"] == "first_infer"), call["phase"], call["shape"], *flags]
    notes = [f"Inference {call['index']}: {'; '.join(filter(None, facts))}."] if any(facts) else []
    if not runs["named"].all():
        notes.append("The events of this OpenVINO give each layer's type, but not its name.")
    title = f"Inference {call['index']} of {style.text(label)}: {units.duration(call['duration_ns'])}"
    return Call(title, call["duration_ns"], runs, notes)


def _from_counters(trace: Trace, label: str, index: int | None) -> Call:
    if index is not None:
        raise Error(f"the layers of {label} have only mean times, not those of one inference: leave out --index")
    counters = [layer for layer in by_label(trace)[label].counters if layer.type not in vocabulary.NOT_LAYERS]
    runs = pd.DataFrame([(c.name, c.type, c.mean_ns) for c in counters], columns=["layer", "type", "duration"])
    runs = runs.assign(start=runs["duration"].cumsum() - runs["duration"], self_ns=runs["duration"])
    total_ns = int(runs["duration"].sum())
    title = f"Mean inference of {style.text(label)}: {units.duration(total_ns)} in layers, start times not measured"
    return Call(title, total_ns, runs, [END_TO_END])
