"""What follows from the few figures that benchmark_app gives of its calls."""

from __future__ import annotations

from dataclasses import dataclass

from itttrace import units, vocabulary
from itttrace.trace.facts import Benchmark, Model

# Rounding makes calls that follow one another seem to overlap a little.
OVERLAP_SLACK = 1.1
MOST_WARM_UP_SHARE = 0.05  # of the mean latency, that the first inference may add to the counters


@dataclass(frozen=True)
class Division:
    """The mean latency in two parts."""

    layers_ns: int
    outside_ns: int

    @property
    def outside_share(self) -> float:
        return self.outside_ns / (self.layers_ns + self.outside_ns)


def benchmarked(models: dict[str, Model]) -> dict[str, Benchmark]:
    """By label."""
    return {label: model.benchmark for label, model in models.items() if model.benchmark}


def per_second(benchmark: Benchmark) -> float | None:
    """Inferences. benchmark_app's own throughput counts each frame of a batch."""
    if not benchmark.duration_ns:
        return None
    return benchmark.iterations * 1e9 / benchmark.duration_ns


def division(model: Model) -> Division | None:
    """None without layers, and where `obstacle` gives a reason."""
    benchmark = model.benchmark
    if not model.counters or not benchmark or not benchmark.mean_ns or obstacle(model):
        return None
    layers_ns = _layers_ns(model)
    return Division(layers_ns, max(benchmark.mean_ns - layers_ns, 0))


def obstacle(model: Model) -> str | None:
    """Why the mean latency less the layers' means is not the time outside layers.

    A batch is none: both are of the whole batch. Nor are streams, while each call has its own.
    """
    benchmark = model.benchmark
    if not benchmark or not benchmark.mean_ns:
        return "the layers' times are means, and benchmark_app gave no mean latency"
    if benchmark.lost_layers:
        return "some layers are missing"
    if any("NPU" in device for device in (model.device, *model.execution_devices)):
        return "the layers of an NPU run at the same time"

    in_flight = benchmark.mean_ns * (per_second(benchmark) or 0) / 1e9  # by Little's law
    streams = model.settings.get("NUM_STREAMS", "")
    if in_flight > OVERLAP_SLACK * max(int(streams) if streams.isdecimal() else 1, 1):
        return (
            f"{in_flight:.1f} requests were in flight on average, "
            "so the latency may include the wait for a stream"
        )

    calls = benchmark.iterations + 1
    warm_up_ns = ((benchmark.first_ns or 0) - benchmark.mean_ns) / calls
    if warm_up_ns > MOST_WARM_UP_SHARE * benchmark.mean_ns:
        return "the counters include the first inference, which weighs too much among so few"
    layers_ns = _layers_ns(model)
    if layers_ns > benchmark.mean_ns + benchmark.resolution_ns:
        return f"the layers sum to {units.duration(layers_ns)}, which is more than the mean latency"
    return None


def _layers_ns(model: Model) -> int:
    return sum(each.mean_ns for each in model.counters if each.type not in vocabulary.NOT_LAYERS)
