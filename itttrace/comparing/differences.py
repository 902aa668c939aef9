"""All that a comparison finds."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from itttrace import units
from itttrace.analysis import Analysis
from itttrace.analysis.calls.benchmarks import benchmarked
from itttrace.comparing import columns, noise, setup, totals
from itttrace.comparing.benchmarks import BenchmarkChange, benchmark_change
from itttrace.comparing.calls import pair_calls
from itttrace.comparing.latency import LatencyChange, latency_change
from itttrace.comparing.layers import Matching, breakdowns
from itttrace.comparing.models import pair_models
from itttrace.comparing.sides import Sides
from itttrace.errors import Unavailable

WELL_MATCHED = 0.8


@dataclass(frozen=True)
class Differences:
    analyses: Sides[Analysis]
    latencies: list[LatencyChange]  # the busiest in BASE first
    benchmark: BenchmarkChange | None  # in their place, for two runs of benchmark_app
    matchings: list[Matching]
    frames: dict[str, pd.DataFrame]  # by TABLE_NAMES; the largest change of a layer or type first
    notices: list[str]


def differences(analyses: Sides[Analysis], run_noise: float = noise.RUN_NOISE) -> Differences:
    """`run_noise` is the fraction by which identical runs differ, beyond the noise within each."""
    pairing = pair_models(analyses)
    paired = pair_calls(analyses, pairing.pairs)
    latencies = [latency_change(calls, run_noise) for calls in paired]
    benchmark = benchmark_change(analyses, pairing.pairs, run_noise)
    latency_rows = [benchmark.row()] if benchmark else [each.row() for each in latencies]
    parts = list(breakdowns(analyses, pairing.pairs, paired, run_noise))
    matchings = [part.matching for part in parts]

    layers = columns.stacked((part.layers for part in parts), columns.LAYERS)
    types = columns.stacked((part.types for part in parts), columns.TYPES)
    frames = {
        "latency": columns.of_rows(latency_rows, columns.LATENCY),
        "stages": columns.stacked([totals.stages(analyses, pairing.pairs)], columns.STAGES),
        "layers": _largest_change_first(layers),
        "types": _largest_change_first(types),
        "matching": columns.of_rows(map(Matching.row, matchings), columns.MATCHING),
        "energy": columns.stacked([totals.energy(analyses)], columns.ENERGY),
    }
    if all(frame.empty for frame in frames.values()):
        paths = analyses.map(lambda analysis: analysis.trace.run.path)
        raise Unavailable(
            f"{paths.base} and {paths.new} have no model, stage or energy in common: "
            "compare two results of `itttrace run`, or two inputs of one kind"
        )
    frames["setup"] = columns.of_rows(setup.changes(analyses, pairing.pairs), columns.SETUP)

    notices = [
        *pairing.notices,
        *(calls.notice for calls in paired if calls.notice),
        *_doubts_of_runs(analyses),
        *_doubts_of_layers(layers, latencies, matchings),
    ]
    return Differences(analyses, latencies, benchmark, matchings, frames, notices)


def _largest_change_first(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.sort_values("delta_ns", key=abs, ascending=False, kind="stable", ignore_index=True)


def _doubts_of_runs(analyses: Sides[Analysis]) -> Iterator[str]:
    is_benchmark = analyses.map(lambda analysis: bool(benchmarked(analysis.models)))
    if is_benchmark.base != is_benchmark.new:
        yield "Only one side has benchmark_app's latency, which is judged only against its like."
    for side, analysis in analyses.items():
        name = side.upper()
        if analysis.steady_calls.empty and not benchmarked(analysis.models):
            yield (
                f"{name} has no steady inference (any after a model's first), "
                "so there is no latency to compare."
            )
        if status := analysis.trace.run.exit_status:
            yield f"{name} did not end well: its exit status is {status}."
        for notice in analysis.notices:
            yield f"{name}: {notice}"


def _doubts_of_layers(
    layers: pd.DataFrame, latencies: list[LatencyChange], matchings: list[Matching]
) -> Iterator[str]:
    if (layers["verdict"] == noise.NO_SPREAD).any():
        yield (
            "Layer times without spread are means, first call included, "
            "from the counters or from a single call."
        )
    if latencies and layers.empty:
        yield "No layers are compared, since a side has no times of them."
    for matching in matchings:
        share = min(matching.matched)
        if share < WELL_MATCHED:
            yield (
                f"Only {units.percent(share)} of a side's time in {matching.subject.labels.base} "
                "has a counterpart: see --table types."
            )
