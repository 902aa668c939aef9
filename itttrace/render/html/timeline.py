"""The timeline's data: a track for each model's stages and for each thread, and moments worth a look."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce as fold
from itertools import chain, groupby, pairwise
from typing import Any

import numpy as np
import pandas as pd

from itttrace import units, vocabulary
from itttrace.names import printable, shorten
from itttrace.old_analysis.attribution import attribution
from itttrace.old_analysis.intervals import Intervals
from itttrace.old_analysis.layer_runs import layer_keys
from itttrace.old_analysis.stages import STAGES, stage_spans
from itttrace.render import palette
from itttrace.render.html.curves import curves
from itttrace.render.html.layers import row_numbers
from itttrace.render.html.reduction import Limits, Reduced, Window, reduce
from itttrace.trace import Trace
from itttrace.trace.spans import Ints, Label, Spans

MOST_SPANS = 150_000  # with more, the trace is reduced
DETAIL, LONG, WINDOWS = 60_000, 30_000, 100  # what is kept then
MOST_TRACKS, MOST_NAMES, LONGEST_NAME = 200, 8000, 200
STAGE_PID = -(2**63)  # a model's stages are reduced as a thread of this process; Chrome traces do use -1


def timeline(trace: Trace) -> dict[str, Any] | None:
    lines, notes = curves(trace)
    staged = stage_spans(trace)
    models = list(staged["model"].unique())
    moments = _moments(staged)
    chunks = chain(_stage_tracks(staged, len(trace.labels)), trace.spans())
    if whole := trace.run.span_count + len(staged) <= MOST_SPANS:
        threads = groupby(chunks, lambda chunk: (chunk.pid, chunk.tid))
        kept = Reduced({thread: fold(Spans.then, own) for thread, own in threads}, {}, [], 0)
    else:
        kept = _reduced(trace, chunks, staged, moments)
    if not kept.spans and not lines:
        return None
    shown = _busiest(kept)
    if len(shown) < len(kept.spans):
        notes.append(f"Only the {len(shown)} busiest of {len(kept.spans):,} tracks are shown.")
    named = _named(shown)
    if len(named) == MOST_NAMES:
        notes.append(f"Only the {MOST_NAMES:,} names with the most time are shown; --table spans has the others.")
    numbers = np.full(len(trace.labels) + len(STAGES), len(named))
    numbers[named] = np.arange(len(named))
    ends = [spans.end.max(initial=0) for spans in shown] + [line["time"][-1] for line in lines]
    return {
        "end": int(max(trace.run.duration_ns or 1, *ends, *(busy.end.max(initial=0) for busy in kept.busy.values()))),
        "tracks": [_track(trace, models, spans, numbers, kept) for spans in shown],
        "labels": [*_labels(trace, named.tolist()), ("(name left out)", "", palette.GREY, [])],
        "windows": None if whole else _pairs(Intervals.covering(*np.reshape(kept.windows, (-1, 2)).T)),
        "paused": [(int(start), int(end)) for start, end in trace.paused[:1000]],
        "moments": moments,
        "stages": {stage: palette.stage_colour(stage) for stage in staged["stage"].unique()},
        "curves": lines,
        "notice": None if whole else _notice(trace, kept),
        "notes": notes,
    }


def _stage_tracks(staged: pd.DataFrame, first_label: int) -> Iterator[Spans]:
    label = first_label + pd.Index(STAGES).get_indexer(pd.Index(staged["stage"]))
    start, cut = staged["start_ns"].to_numpy(np.int64), staged["truncated"].to_numpy(bool)
    every = Spans(STAGE_PID, 0, label, start, start + staged["duration_ns"].to_numpy(np.int64), cut)
    model, names = pd.factorize(staged["model"])
    for number in range(len(names)):
        yield replace(every[model == number], tid=number)


def _moments(staged: pd.DataFrame) -> dict[str, Window]:
    """The inferences to jump to, of the model that spent the most time in them."""
    calls = staged[staged["stage"].isin(("first_infer", "infer"))]
    if calls.empty:
        return {}
    own = calls[calls["model"] == calls.groupby("model")["duration_ns"].sum().idxmax()]
    steady = own[(own["stage"] == "infer") & ~own["failed"] & ~own["truncated"]]
    rows = {"First": own[:1]}
    if len(steady):
        order = np.argsort(steady["duration_ns"].to_numpy())
        rows |= {"Typical": steady.iloc[[order[len(order) // 2]]], "Slowest": steady.iloc[[order[-1]]]}
    every = Intervals.covering(calls["start_ns"], calls["start_ns"] + calls["duration_ns"])
    return {"All inferences": (int(every.start[0]), int(every.end[-1]))} | {
        name: _windows(row)[0] for name, row in rows.items()
    }


def _windows(spans: pd.DataFrame) -> list[Window]:
    return list(zip(spans["start_ns"].tolist(), (spans["start_ns"] + spans["duration_ns"] + 1).tolist(), strict=True))


def _reduced(trace: Trace, chunks: Iterator[Spans], staged: pd.DataFrame, moments: dict[str, Window]) -> Reduced:
    end_ns = trace.run.duration_ns or max(int(chunk.end.max()) for chunk in trace.spans())
    resolution_ns = max(end_ns * min(max(len(trace.threads), 4), MOST_TRACKS) // LONG, 1)
    calls = staged[staged["stage"].isin(("first_infer", "infer"))]
    if calls.empty:
        edges = np.linspace(0, end_ns, WINDOWS + 1).astype(np.int64).tolist()
        return reduce(chunks, list(pairwise(edges)), Limits(DETAIL, DETAIL // WINDOWS, LONG, resolution_ns))
    models = calls.sort_values("duration_ns").groupby("model")
    typical = calls.loc[[rows[len(rows) // 2] for rows in models.groups.values()][:WINDOWS]]
    # Shuffled, so that those which fit are from all over the run.
    spread = calls.iloc[np.linspace(0, len(calls) - 1, WINDOWS).astype(int)].sample(frac=1, random_state=0)
    picked = (typical, calls[calls["stage"] == "first_infer"][:WINDOWS], calls.nlargest(8, "duration_ns"), calls[-1:])
    wanted = dict.fromkeys([*list(moments.values())[1:], *_windows(pd.concat([*picked, spread]))])
    return reduce(chunks, list(wanted), Limits(DETAIL, DETAIL // 3, LONG, resolution_ns))


def _notice(trace: Trace, kept: Reduced) -> str:
    count = sum(len(spans) for spans in kept.spans.values() if spans.pid != STAGE_PID)
    among = ", among them the first, a typical and the slowest inference" * bool(len(attribution(trace).calls))
    return (
        f"This timeline is reduced to {count:,} of {trace.run.span_count:,} spans. It has every span in "
        f"{units.plural(len(kept.windows), 'window')}, marked on the time axis{among}. Elsewhere, a pale band stands "
        f"for spans under {units.duration(kept.shortest_ns)}. The tables count every span."
    )


def _busiest(kept: Reduced) -> list[Spans]:
    """In their own order, which puts the stages first."""

    def time_ns(spans: Spans) -> int:
        busy = kept.busy.get((spans.pid, spans.tid), Intervals.covering())
        return int((spans.end - spans.start).sum() + (busy.end - busy.start).sum())

    tracks = list(kept.spans.values())
    return [tracks[at] for at in sorted(np.argsort([-time_ns(one) for one in tracks], kind="stable")[:MOST_TRACKS])]


def _named(tracks: list[Spans]) -> Ints:
    """The labels whose names go into the page. A program can give every span a name of its own."""
    time_ns = np.zeros(max((int(spans.label.max(initial=0)) for spans in tracks), default=0) + 1, np.int64)
    for spans in tracks:
        np.add.at(time_ns, spans.label, spans.end - spans.start + 1)
    return np.argsort(-time_ns, kind="stable")[: min(np.count_nonzero(time_ns), MOST_NAMES)]


def _track(trace: Trace, models: list[str], spans: Spans, numbers: Ints, kept: Reduced) -> dict[str, Any]:
    thread = spans.pid, spans.tid
    if spans.pid == STAGE_PID:
        name, remark = models[spans.tid] or "(no model)", "stages"
    else:
        name, remark = trace.threads.get(thread) or "thread", str(spans.tid)
        remark = f"{spans.pid}/{remark}" if len(trace.processes) > 1 else remark
    return {
        "name": shorten(printable(name), LONGEST_NAME),
        "remark": remark,
        "model": printable(models[spans.tid]) if spans.pid == STAGE_PID else None,
        "label": numbers[spans.label].tolist(),
        "step": np.diff(spans.start, prepend=0).tolist(),  # from one start to the next, which takes fewer digits
        "duration": (spans.end - spans.start).tolist(),
        "truncated": np.flatnonzero(spans.truncated).tolist(),
        "busy": _pairs(kept.busy[thread]) if thread in kept.busy else [],
    }


def _pairs(intervals: Intervals) -> list[Window]:
    return list(zip(intervals.start.tolist(), intervals.end.tolist(), strict=True))


def _labels(trace: Trace, numbers: list[int]) -> Iterator[tuple[str, str, str, list[int]]]:
    """Name, kind, colour, and the rows of the layer table with that name: one for each model that has such a layer."""
    keys, table = layer_keys(trace), row_numbers(trace)
    types, rows = dict(zip(keys["layer"], keys["type"], strict=True)), dict[str, list[int]]()
    for (_, layer), row in table.items():
        rows.setdefault(layer, []).append(row)
    for number in numbers:
        if number >= len(trace.labels):
            stage = STAGES[number - len(trace.labels)]
            yield stage, "stage", palette.stage_colour(stage), []
            continue
        label = trace.labels[number]
        name, kind, colour = _appearance(label, types)
        linked = rows.get(name, []) if label.domain == vocabulary.LAYER_DOMAIN else []
        yield shorten(printable(name), LONGEST_NAME), shorten(printable(kind), LONGEST_NAME), colour, linked


def _appearance(label: Label, types: dict[str, str]) -> tuple[str, str, str]:
    """Only stages, layers and the user's own tasks get a colour; the scaffolding around them is left plain."""
    domain, name = label[:2]
    if domain in (vocabulary.LAYER_DOMAIN, vocabulary.LAYER_TYPE_DOMAIN, vocabulary.TYPE_ONLY_DOMAIN):
        kind = vocabulary.layer_type(label.outer if domain == vocabulary.LAYER_DOMAIN else name)
        # Before 2026.1 every layer task has the first layer's name, which the table does not repeat either.
        name = kind or name if domain == vocabulary.LAYER_DOMAIN and kind in types and name not in types else name
        return name, types.get(name) or kind or "layer", palette.type_colour(types.get(name) or kind)
    if domain == vocabulary.PROBE_DOMAIN:
        name = name.partition(" #")[0]
        return "itttrace's own work" if name in ("own", vocabulary.ATTACH) else name, domain, ""
    return name, domain, "" if vocabulary.is_runtime(domain) else palette.type_colour(name)
