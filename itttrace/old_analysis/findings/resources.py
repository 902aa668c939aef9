"""Rules about streams, threads and memory."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from itttrace import units
from itttrace.old_analysis.counters import throttling
from itttrace.old_analysis.findings.finding import MIN_CALLS, Finding, matters
from itttrace.old_analysis.intervals import Intervals
from itttrace.old_analysis.memory import GROWTH, memory
from itttrace.old_analysis.models import by_label
from itttrace.old_analysis.steady import steady_calls
from itttrace.trace import Trace
from itttrace.trace.facts import Model
from itttrace.trace.spans import Ints

CROWDED = 1.5  # threads for each core
MIN_GROWTH_BYTES = 8_000_000


def idle_streams(trace: Trace) -> Iterator[Finding]:
    for label, calls in steady_calls(trace).groupby("model"):
        model = by_label(trace)[str(label)]
        if (streams := _setting(model, "NUM_STREAMS")) < 2 or len(calls) < MIN_CALLS:
            continue
        submitted = calls["submit_ns"].fillna(calls["start_ns"]).to_numpy(np.int64)
        most = int(_load(submitted, _ends(calls), np.ones_like(submitted))[1].max())
        idle_ns = _busy(calls).length(2**62) * (1 - most / streams)
        if most < streams and matters(trace, idle_ns):
            wanted = max(streams, _setting(model, "OPTIMAL_NUMBER_OF_INFER_REQUESTS"))
            yield Finding(
                str(label),
                idle_ns,
                f"The model has {streams} streams, but never more than {units.plural(most, 'request')} in flight.",
                f"Each stream has only its part of the device. Keep {wanted} requests in flight with AsyncInferQueue, "
                'or compile with {"PERFORMANCE_HINT": "LATENCY"} and no NUM_STREAMS.',
            )


def cpu_quota(trace: Trace) -> Iterator[Finding]:
    quota, throttled_ns = throttling(trace)
    calls = steady_calls(trace)
    threads = {label: _threads(trace, by_label(trace)[label]) for label in calls["model"].unique()}
    label = max(threads, key=threads.__getitem__, default=None)
    if quota is None or label is None or threads[label] <= math.ceil(quota):
        return
    # The kernel adds up the stalls of all cores.
    stalled_ns = min(throttled_ns / threads[label], _busy(calls).length(2**62))
    if matters(trace, stalled_ns):
        yield Finding(
            label,
            stalled_ns,
            f"The model has {threads[label]} threads, but the cgroup's CPU quota is {quota:g}. The kernel stopped the "
            f"group's threads for {units.duration(throttled_ns)} in all.",
            f'Compile with {{"INFERENCE_NUM_THREADS": {max(math.floor(quota), 1)}}}, or raise the container\'s CPU '
            "limit. Threads beyond the quota use it up early in each period, and then all of them wait.",
        )


def oversubscription(trace: Trace) -> Iterator[Finding]:
    """Between processes only: the models of one process share its pool of threads."""
    calls, cores = steady_calls(trace), _cores(trace)
    if not cores or calls["pid"].nunique() < 2:
        return
    starts, ends, weights = [], [], []
    for _, own in calls.groupby("pid"):
        busy = _busy(own)
        threads = max(_threads(trace, by_label(trace)[label]) for label in own["model"].unique())
        starts.append(busy.start)
        ends.append(busy.end)
        weights.append(np.full(len(busy.start), min(threads, cores)))
    lasting, load = _load(*map(np.concatenate, (starts, ends, weights)))
    crowded_ns = int(lasting[load >= CROWDED * cores].sum())
    if 2 * crowded_ns > lasting[load > 0].sum() and matters(trace, crowded_ns):
        yield Finding(
            None,
            (lasting * (1 - cores / load.clip(min=cores))).sum(),
            f"For {units.duration(crowded_ns)}, several processes inferred at once, with up to {load.max()} threads "
            f"on {units.plural(cores, 'core')}.",
            "Divide the cores among the processes with INFERENCE_NUM_THREADS and turn ENABLE_CPU_PINNING off, or serve "
            "all requests from one process with the THROUGHPUT hint.",
        )


def memory_growth(trace: Trace) -> Iterator[Finding]:
    """What is at stake is not time, so it comes last."""
    calls, table = steady_calls(trace), memory(trace)
    table = table[(table["stage"] == "infer") & (table[GROWTH] * table["count"] >= MIN_GROWTH_BYTES).fillna(False)]
    # Models that take turns see the same growth.
    for label, count, rate in table.nlargest(1, "count")[["model", "count", GROWTH]].itertuples(index=False):
        reshaped = 2 * calls["new_shape"][calls["model"] == label].sum() > count
        yield Finding(
            label,
            None,
            f"Memory grew by {units.size(rate)} with each of {count:,} steady inferences, "
            f"{units.size(rate * count)} in all.",
            "Most calls brought a new shape, and OpenVINO keeps kernels for each. Pad the inputs to a few sizes, or "
            "lower CPU_RUNTIME_CACHE_CAPACITY."
            if reshaped
            else "Look for results, tensors or infer requests that the loop keeps, and for state that is never reset.",
        )


def _load(start: Ints, end: Ints, weight: Ints) -> tuple[Ints, Ints]:
    """For each stretch from one start or end to the next, its length and the weight of what covers it."""
    times = np.concatenate([end, start])
    order = np.argsort(times, kind="stable")
    return np.diff(times[order]), np.cumsum(np.concatenate([-weight, weight])[order])[:-1]


def _ends(calls: pd.DataFrame) -> Ints:
    return (calls["start_ns"] + calls["duration_ns"]).to_numpy(np.int64)


def _busy(calls: pd.DataFrame) -> Intervals:
    return Intervals.covering(calls["start_ns"], _ends(calls))


def _threads(trace: Trace, model: Model) -> int:
    """On the CPU. Where the settings were not recorded, OpenVINO's default is taken: one for each core."""
    on_cpu = any("CPU" in device for device in model.execution_devices)
    return on_cpu * (_setting(model, "INFERENCE_NUM_THREADS") or _cores(trace))


def _cores(trace: Trace) -> int:
    return _whole_number(trace.run.machine.get("cores", ""))


def _setting(model: Model, name: str) -> int:
    return _whole_number(model.settings.get(name, ""))


def _whole_number(text: str) -> int:
    return int(text) if text.isdecimal() else 0
