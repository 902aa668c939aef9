"""Rules about compiling."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator

from itttrace import units
from itttrace.old_analysis.findings.finding import Finding
from itttrace.old_analysis.models import by_label
from itttrace.old_analysis.spans import require_spans
from itttrace.old_analysis.stages import stage_spans
from itttrace.trace import Trace, once
from itttrace.trace.facts import Model

# Nearly every script compiles without a cache. That is worth a word if it outweighs the inferences, or is long.
MIN_COMPILE_NS = 200_000_000
OUTWEIGHS = 1.5
LONG_WAIT_NS = 10_000_000_000
MIN_REPEAT_NS = 100_000_000  # of a second compilation; a third is a habit at any price


def uncached_compile(trace: Trace) -> Iterator[Finding]:
    spans = stage_spans(trace)
    inferring_ns = spans["duration_ns"][spans["stage"].isin(("first_infer", "infer"))].sum()
    for (label, time_ns), *_ in _compilations(trace):
        long = time_ns >= min(max(MIN_COMPILE_NS, OUTWEIGHS * inferring_ns), LONG_WAIT_NS)
        if long and by_label(trace)[label].cache_hit is False:
            beside = f"all inferences took {units.duration(inferring_ns)}" if inferring_ns else "nothing was inferred"
            yield Finding(
                label,
                time_ns,
                f"Compiling took {units.duration(time_ns)} and did not come from a cache; {beside}.",
                'Set core.set_property({"CACHE_DIR": folder}) and give compile_model the path of the model, so that '
                "later runs load the compiled model. If a cache is set already, this run has filled it.",
            )


def repeated_compile(trace: Trace) -> Iterator[Finding]:
    for (label, _), *repeats in _compilations(trace):
        again_ns = sum(time_ns for _, time_ns in repeats)
        if len(repeats) > 1 or again_ns >= MIN_REPEAT_NS:
            yield Finding(
                label,
                again_ns,
                f"One process compiled the same network {len(repeats) + 1:,} times, with the same shapes, device and "
                f"settings. All but the first took {units.duration(again_ns)}.",
                "Unless their weights differ, compile once and keep the compiled model. For parallel work, create "
                "several infer requests from it.",
            )


@once
def _compilations(trace: Trace) -> list[list[tuple[str, int]]]:
    """The model and duration of each, in order, with those of one network together."""
    require_spans(trace, "compilations")
    spans, models = stage_spans(trace), by_label(trace)
    spans = spans[(spans["stage"] == "compile") & ~spans["failed"] & spans["model"].isin(list(models))]
    networks = defaultdict(list)
    for label, time_ns in zip(spans["model"], spans["duration_ns"], strict=True):
        networks[_network(models[label])].append((label, time_ns))
    return list(networks.values())


def _network(model: Model) -> Hashable:
    if not model.runtime and not model.inputs:
        return model.key
    # OpenVINO numbers what has no name, and counts on with each model that is built or read.
    name = re.sub(r"^Model\d+$", "", model.name)
    layers = tuple(sorted((layer.type, layer.output_shapes) for layer in model.runtime.values()))
    return model.pid, name, model.device, tuple(model.settings.items()), tuple(model.inputs.values()), layers
