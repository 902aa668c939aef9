"""Rules about compiling."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from itttrace import units, vocabulary
from itttrace.analysis import Analysis
from itttrace.analysis.layers.networks import setup
from itttrace.tables.findings.finding import Finding

# Nearly every script compiles without a cache. That is worth a word if it outweighs the inferences,
# or is long.
MIN_COMPILE_NS = 200_000_000
OUTWEIGHS = 1.5
LONG_WAIT_NS = 10_000_000_000
MIN_REPEAT_NS = 100_000_000  # of a second compilation; a third is a habit at any price

CACHE_ADVICE = (
    'Set core.set_property({"CACHE_DIR": folder}) and give compile_model the path of the model, so '
    "that later runs load the compiled model. If a cache is set already, this run has filled it."
)
REPEAT_ADVICE = (
    "Unless their weights differ, compile once and keep the compiled model. For parallel work, "
    "create several infer requests from it."
)


class Compilation(NamedTuple):
    model: str
    duration_ns: int


def uncached_compile(analysis: Analysis) -> Iterator[Finding]:
    spans = analysis.stage_spans
    inferring_ns = spans["duration_ns"][spans["stage"].isin(vocabulary.INFERRING)].sum()
    least_ns = min(max(MIN_COMPILE_NS, OUTWEIGHS * inferring_ns), LONG_WAIT_NS)
    inferences = "nothing was inferred"
    if inferring_ns:
        inferences = f"all inferences took {units.duration(inferring_ns)}"
    for first, *_ in _compilations_by_network(analysis):
        is_uncached = analysis.models[first.model].cache_hit is False  # None is unknown
        if is_uncached and first.duration_ns >= least_ns:
            time = units.duration(first.duration_ns)
            evidence = f"Compiling took {time} and did not come from a cache; {inferences}."
            yield Finding(first.model, first.duration_ns, evidence, CACHE_ADVICE)


def repeated_compile(analysis: Analysis) -> Iterator[Finding]:
    for first, *repeats in _compilations_by_network(analysis):
        again_ns = sum(repeat.duration_ns for repeat in repeats)
        if len(repeats) > 1 or again_ns >= MIN_REPEAT_NS:
            evidence = (
                f"One process compiled the same network {len(repeats) + 1:,} times, "
                "with the same shapes, device and settings. "
                f"All but the first took {units.duration(again_ns)}."
            )
            yield Finding(first.model, again_ns, evidence, REPEAT_ADVICE)


def _compilations_by_network(analysis: Analysis) -> list[list[Compilation]]:
    spans = analysis.stage_spans
    spans = spans[(spans["stage"] == "compile") & ~spans["failed"]]
    networks = defaultdict(list)
    for label, duration_ns in zip(spans["model"], spans["duration_ns"], strict=True):
        if label in analysis.models:
            model = analysis.models[label]
            alike = model.pid, analysis.networks[label], setup(model)
            networks[alike].append(Compilation(label, duration_ns))
    return list(networks.values())
