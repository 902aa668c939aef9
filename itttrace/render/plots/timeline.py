"""Stages by thread, with the program's own tasks beneath them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from itttrace import units, vocabulary
from itttrace.errors import Unavailable
from itttrace.old_analysis.attribution import attribution
from itttrace.old_analysis.budget import main_thread
from itttrace.old_analysis.nesting import nested
from itttrace.old_analysis.outline import OWN
from itttrace.old_analysis.selection import by_model
from itttrace.old_analysis.stages import STAGES, stage_spans
from itttrace.render.palette import stage_colour
from itttrace.render.plots import scales, style
from itttrace.render.plots.bars import COLUMNS, MERGED, Bars, Window, draw_lane, window
from itttrace.trace import Trace
from itttrace.trace.spans import Kind, Mask

MOST_THREADS = 72
DEPTHS = 3  # of nested tasks
BETWEEN = {"start-up": "#d9d9d9", "waiting": "#a9b7c2", "itttrace": "#555555"}
# Paul Tol's light scheme: paler than the stages. The last is for all other tasks.
TASK_COLOURS = ("#44bb99", "#eedd88", "#99ddff", "#ffaabb", "#aaaa00", "#ee8866", "#c4bba8")

Thread = tuple[int, int]
Legend = dict[str, str | Artist]


@dataclass
class Lane:
    bars: dict[str, Bars] = field(default_factory=dict)  # by colour
    captions: list[tuple[int, int, str, str]] = field(default_factory=list)  # start, end, colour, words

    def add(self, within: Window, colour: str, start: np.ndarray, end: np.ndarray) -> None:
        self.bars.setdefault(colour, Bars(within)).add(start, end)


Lanes = dict[Thread, dict[int, Lane]]  # a thread's lanes: -1 for its stages, and its tasks by depth


def draw(trace: Trace, model: str | None = None, start_ns: int | None = None, end_ns: int | None = None) -> Figure:
    if not trace.labels:
        raise Unavailable(f"no timeline: this {trace.run.source} holds no tasks with start times{_instead(trace)}")
    within = window(trace, start_ns, end_ns)
    lanes: Lanes = defaultdict(lambda: defaultdict(Lane))
    stages = by_model(trace, stage_spans(trace), model)
    entries = _stages(trace, stages, within, lanes)
    entries |= _tasks(trace, _task_labels(trace, len(stages) > 0), within, lanes)
    if not lanes:
        raise Unavailable(f"no timeline: no task lies between {' and '.join(map(units.duration, within))}")
    threads = _threads(trace, lanes)
    shown = [(thread, depth, lanes[thread][depth]) for thread in threads for depth in sorted(lanes[thread])]
    notes = [MERGED] * any(bars.fill is not None for _, _, lane in shown for bars in lane.bars.values())
    if len(threads) < len(lanes):
        notes.append(f"The {len(threads)} busiest of {len(lanes):,} threads.")

    pitch = float(np.clip(6 / len(shown), 0.13, 0.5))
    title = "Stages by thread" if len(stages) else "Tasks by thread"
    figure = style.page(trace, title, 0.85 + 0.18 * (len(entries) // 4) + pitch * len(shown), notes)
    axes = figure.subplots()
    for y, (_, _, lane) in enumerate(shown):
        draw_lane(axes, y, 0.74, lane.bars, to_scale=BETWEEN.values())
        for caption in lane.captions if pitch > 0.2 else ():
            _caption(axes, y, within, *caption)
    names = [
        _name(trace, thread, threads) if depth == min(lanes[thread]) else "↳ tasks" if depth == 0 else "↳ nested"
        for thread, depth, _ in shown
    ]
    style.rows(axes, names, 9 if pitch > 0.17 else 7)
    entries |= _mishaps(axes, stages, {thread: y for y, (thread, depth, _) in enumerate(shown) if depth < 0})
    entries |= time_axis(axes, trace, within)
    style.legend(axes, entries, above=True)
    return figure


def time_axis(axes: Axes, trace: Trace, within: Window) -> Legend:
    """The time of the run, hatched where nothing was recorded."""
    gaps = [(start, end) for start, end in trace.paused if end > within[0] and start < within[1]]
    hatched = [axes.axvspan(*gap, facecolor="none", edgecolor="#bbbbbb", hatch="///", lw=0) for gap in gaps[:COLUMNS]]
    axes.set(xlim=within, xlabel="Time since the start of the run")
    scales.linear(axes.xaxis, scales.TIME)
    return {"not recorded": hatched[0]} if hatched else {}


def _stages(trace: Trace, stages: pd.DataFrame, within: Window, lanes: Lanes) -> Legend:
    others = attribution(trace).others
    between = others.assign(stage=others["action"].astype(object).map({"wait": "waiting", OWN[0]: "itttrace"}))
    ends = trace.facts.imports_end_ns.items()
    launched = [(pid, pid, 0, end, "start-up") for pid, end in ends if pid == trace.run.pid]
    columns = ["pid", "tid", "start", "end", "stage"]
    parts = (
        stages.assign(start=stages["start_ns"], end=stages["start_ns"] + stages["duration_ns"])[[*columns, "model"]],
        between.dropna(subset="stage")[columns].assign(model=""),
        pd.DataFrame(launched, columns=columns).assign(model=""),
    )
    spans = pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
    spans = spans[(spans["end"] >= within[0]) & (spans["start"] < within[1])]
    colours = {stage: stage_colour(stage) for stage in STAGES} | BETWEEN
    counts: Counter[str] = Counter()
    for (pid, tid, stage), own in spans.groupby(["pid", "tid", "stage"]):
        lane, colour = lanes[int(str(pid)), int(str(tid))][-1], colours[str(stage)]
        lane.add(within, colour, own["start"].to_numpy(), own["end"].to_numpy())
        counts[str(stage)] += len(own)
        wide = own[_wide(own["start"].to_numpy(), own["end"].to_numpy(), within)]
        for start, end, model in wide[["start", "end", "model"]][:20].itertuples(index=False):
            lane.captions.append((start, end, colour, f"{stage} {model}".strip()))
    totals = (spans["end"].clip(*within) - spans["start"].clip(*within)).groupby(spans["stage"]).sum()
    return {
        f"{stage}{f' ×{counts[stage]:,}' * (counts[stage] > 1 and stage in STAGES)}, {units.duration(totals[stage])}": c
        for stage, c in colours.items()
        if stage in counts
    }


def _task_labels(trace: Trace, staged: bool) -> Mask:
    """The program's own tasks; where there are no stages to show, those of its libraries too."""
    return trace.select(
        lambda label: (
            label.domain != vocabulary.PROBE_DOMAIN
            and label.kind not in (Kind.FRAME, Kind.MARKER)
            and not (staged and vocabulary.is_runtime(label.domain))
        )
    )


def _tasks(trace: Trace, wanted: Mask, within: Window, lanes: Lanes) -> Legend:
    if not wanted.any():
        return {}
    time = np.zeros(len(wanted))
    for spans in trace.spans(wanted):
        time += np.bincount(spans.label, spans.end.clip(*within) - spans.start.clip(*within), len(wanted))
    names = pd.Series([label.name for label in trace.labels], dtype=object)
    families = names
    if names[time > 0].nunique() >= len(TASK_COLOURS):  # "frame 1", "frame 2", ... are one task to the reader
        stems = names.str.replace(r"\d+", "#", regex=True)
        families = stems.where(names.groupby(stems).transform("nunique") > 1, names)
    top = pd.Series(time)[time > 0].groupby(families).sum().nlargest(len(TASK_COLOURS) - 1).index
    codes = top.get_indexer(pd.Index(families)) % len(TASK_COLOURS)
    used: set[int] = set()
    for spans, nesting in nested(trace, wanted):
        seen = (spans.end >= within[0]) & (spans.start < within[1]) & (nesting.depth < DEPTHS)
        kinds = np.where(seen, nesting.depth * len(TASK_COLOURS) + codes[spans.label] + 1, 0)
        for kind in np.flatnonzero(np.bincount(kinds)[1:]).tolist():
            (depth, code), own = divmod(kind, len(TASK_COLOURS)), spans[kinds == kind + 1]
            lane, wide = lanes[spans.pid, spans.tid][depth], own[_wide(own.start, own.end, within)][:20]
            lane.add(within, TASK_COLOURS[code], own.start, own.end)
            for start, end, label in zip(wide.start, wide.end, wide.label, strict=True):
                lane.captions.append((start, end, TASK_COLOURS[code], names[label]))
            used.add(code)
    return {
        style.text(top[code], 30) if code < len(top) else "other tasks": TASK_COLOURS[code] for code in sorted(used)
    }


def _wide(start: np.ndarray, end: np.ndarray, within: Window) -> Mask:
    wide: Mask = end.clip(*within) - start.clip(*within) > (within[1] - within[0]) / 20
    return wide


def _caption(axes: Axes, y: int, within: Window, start: int, end: int, colour: str, words: str) -> None:
    left, right = max(start, within[0]), min(end, within[1])
    room = int(125 * (right - left) / (within[1] - within[0]))  # letters
    if fitting := next((option for option in _wordings(words, room) if len(option) <= room), None):
        axes.text((left + right) / 2, y, fitting, ha="center", va="center", size=8, color=style.ink_on(colour))


def _wordings(words: str, room: int) -> Iterator[str]:
    yield style.text(words, max(room, 24))
    if (stage := words.partition(" ")[0]) in STAGES:
        yield stage


def _threads(trace: Trace, lanes: Lanes) -> list[Thread]:
    """The main thread first."""
    main = main_thread(trace)

    def busy_ns(thread: Thread) -> int:
        return max(sum(bars.total_ns for bars in lane.bars.values()) for lane in lanes[thread].values())

    busiest = sorted(lanes, key=lambda thread: (thread != main, -busy_ns(thread)))[:MOST_THREADS]
    return sorted(busiest, key=lambda thread: (thread[0] != main[0], thread[0], thread != main, thread[1]))


def _name(trace: Trace, thread: Thread, threads: list[Thread]) -> str:
    pid, tid = thread
    name = style.text("main" if pid == tid else trace.threads.get(thread) or "thread", 24)
    number = f"{pid}/{tid}" if threads[0][0] != threads[-1][0] and pid != tid else str(tid)
    return name if tid < 0 or number in name else f"{name} {number}"


def _mishaps(axes: Axes, stages: pd.DataFrame, rows: dict[Thread, int]) -> Legend:
    entries: Legend = {}
    for flag, words, marker in (("failed", "failed", "X"), ("truncated", "never ended", ">")):
        own = stages[stages[flag]]
        own = own[:: len(own) // (4 * COLUMNS) + 1]
        y = [rows.get(thread, np.nan) for thread in zip(own["pid"], own["tid"], strict=True)]
        if y:
            x = own["start_ns"] + own["duration_ns"]
            entries[words] = axes.plot(x, y, marker, color=style.INK, mec="white", ms=8, zorder=4)[0]
    return entries


def _instead(trace: Trace) -> str:
    if any(model.counters for model in trace.facts.models.values()):
        return "; --kind layers or inference shows its layers"
    return "; `itttrace report` shows what it has"
