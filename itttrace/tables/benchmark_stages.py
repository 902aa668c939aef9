"""The rows and notes of `stages` for benchmark_app, which gives totals and no single calls."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from itttrace import units
from itttrace.analysis.calls import benchmarks
from itttrace.trace.facts import BATCH, Benchmark, Model

P99 = 99


def rows(label: str, benchmark: Benchmark) -> Iterator[dict[str, Any]]:
    common = {"model": label, "failed": 0, "truncated": 0}
    once = {
        "read": benchmark.read_ns,
        "compile": benchmark.compile_ns,
        "import": benchmark.import_ns,
        "first_infer": benchmark.first_ns,
    }
    for stage, time_ns in once.items():
        if time_ns is not None:
            times = dict.fromkeys(("total_ns", "p50_ns", "p99_ns"), time_ns)
            yield common | times | {"stage": stage, "count": 1}

    count = benchmark.iterations
    yield common | {
        "stage": "infer",
        "count": count,
        "total_ns": None if benchmark.mean_ns is None else count * benchmark.mean_ns,
        "p50_ns": benchmark.median_ns,
        "p99_ns": benchmark.percentile_ns if benchmark.percentile == P99 else None,
        "per_second": benchmarks.per_second(benchmark),
    }


def notes(model: Model, benchmark: Benchmark) -> list[str]:
    sentences = [_latency(benchmark), _throughput(model, benchmark), _outside_layers(model)]
    return [sentence for sentence in sentences if sentence]


def _latency(benchmark: Benchmark) -> str:
    figures = {
        "median": benchmark.median_ns,
        f"p{benchmark.percentile}": benchmark.percentile_ns,
        "mean": benchmark.mean_ns,
        "least": benchmark.min_ns,
        "most": benchmark.max_ns,
    }
    known = [f"{name} {units.duration(ns)}" for name, ns in figures.items() if ns is not None]
    return f"Latency: {', '.join(known) or 'benchmark_app gave none, as with MULTI'}."


def _throughput(model: Model, benchmark: Benchmark) -> str | None:
    if benchmark.frames_per_second is None:
        return None
    sentence = f"Throughput: {units.number(benchmark.frames_per_second)} frames a second"
    batch = model.settings.get(BATCH, "1")
    if batch != "1":
        sentence += f", in batches of {batch}"
    return f"{sentence}."


def _outside_layers(model: Model) -> str | None:
    if not model.counters:
        return None
    parts = benchmarks.division(model)
    if parts is None:
        return f"The time outside layers is unknown: {benchmarks.obstacle(model)}."
    return (
        f"Layers sum to {units.duration(parts.layers_ns)}, so {units.duration(parts.outside_ns)} "
        f"of the mean ({units.percent(parts.outside_share)}) is outside them."
    )
