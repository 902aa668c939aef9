"""samples.jsonl: what the launcher sampled while the program ran."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itttrace import units
from itttrace.trace import Series, Trace, counters

CUMULATIVE = ("joules", "seconds")
MAX_WATTS = 10_000  # a counter that fell, and would have needed more than this to wrap, was reset instead
USAGE = ["time_ns", "pid", "resident", "anonymous", "peak", "cpu_ns", "threads"]


@dataclass
class _Samples:
    scales: dict[str, tuple[str, float, float]] = field(default_factory=dict)  # name: unit, scale, wrap
    readings: dict[str, list[tuple[int, float]]] = field(default_factory=lambda: defaultdict(list))
    usage: list[tuple[float, ...]] = field(default_factory=list)  # rows of USAGE
    failures: dict[str, str] = field(default_factory=dict)
    idle: list[int] = field(default_factory=list)  # the times of the baseline's samples
    interval_ns: int = 0
    last_ns: int = 0
    damaged: int = 0


def attach(trace: Trace, path: Path, origin_ns: int) -> None:
    """Add the samples to `trace.counters`. `origin_ns` is the monotonic clock at the trace's time 0."""
    if not path.is_file():
        for kind in ("memory", "energy", "cgroup"):
            trace.unavailable[kind] = "the run was not sampled: repeat it without --sample-interval 0"
        return
    with path.open("rb") as file:
        samples = _parse(file, origin_ns)
    if samples.damaged:
        trace.notices.append(f"Skipped {units.plural(samples.damaged, 'damaged line')} of {path.name}.")
    if (trace.run.duration_ns or 0) - samples.last_ns > 2 * samples.interval_ns + 10**9:
        trace.notices.append(f"Power and memory samples stop at {units.duration(samples.last_ns)}, before the run did.")
    if len(samples.idle) > 1:
        trace.idle = samples.idle[0], samples.idle[-1]
    trace.unavailable.update(samples.failures)
    if samples.usage:
        _add_usage(trace, pd.DataFrame(samples.usage, columns=USAGE).sort_values("time_ns", kind="stable"))
    else:
        trace.unavailable["memory"] = "the program ended before the first sample"
    for name, (unit, scale, wrap) in samples.scales.items():
        if readings := dict(sorted(samples.readings[name])):
            trace.unavailable.pop(name, None)
            time_ns, value = np.array(list(readings), np.int64), np.array(list(readings.values()))
            if unit in CUMULATIVE:
                value = _accumulated(trace, name, time_ns, value, wrap, MAX_WATTS / scale)
            if unit == "joules" and not value[-1]:
                frozen = "the counter is frozen: it did not advance during the run"
                why = frozen if len(value) > 2 else "the run was too short for its samples to differ"
                trace.unavailable[name] = samples.failures.get(name, why)
                continue
            trace.counters.append(Series(name, unit, time_ns, value * scale))
            if name in samples.failures and samples.last_ns - time_ns[-1] > 2 * samples.interval_ns:
                since = units.duration(time_ns[-1])
                trace.notices.append(f"{name} could not be read after {since}: {samples.failures[name]}.")


def add_readings(trace: Trace, pid: int, readings: Iterable[tuple[int, int, int]]) -> None:
    """Add (time_ns, resident, anonymous) that a process read of itself, at the edges of its stages."""
    if len(rows := np.array(list(readings), np.int64)):
        _merge(trace, Series(counters.PROCESS_RESIDENT, "bytes", rows[:, 0], rows[:, 1].astype(float), pid))
        _merge(trace, Series(counters.PROCESS_ANONYMOUS, "bytes", rows[:, 0], rows[:, 2].astype(float), pid))


def _parse(lines: Iterable[bytes], origin_ns: int) -> _Samples:
    samples = _Samples()
    idle = False
    for line in lines:
        try:
            record = json.loads(line)
            if "time_ns" not in record:
                for name, entry in record.get("counters", {}).items():
                    samples.scales[name] = str(entry["unit"]), float(entry["scale"]) or 1, float(entry["wrap"] or 0)
                samples.failures.update({name: str(why) for name, why in record["unavailable"].items()})
                samples.interval_ns = int(record.get("interval_ns", samples.interval_ns))
                idle = record.get("idle", idle)
                continue
            time_ns = int(np.int64(record.pop("time_ns") - origin_ns))
            for pid, resident, anonymous, peak, cpu_ns, threads in record.pop("processes", ()):
                row = (time_ns, int(pid), int(resident), anonymous or np.nan, peak or np.nan, cpu_ns, threads)
                samples.usage.append(tuple(map(float, row)))
            for name, count in record.items():
                samples.readings[name].append((time_ns, float(count)))
            samples.last_ns = time_ns
            if idle:
                samples.idle.append(time_ns)
        except (ValueError, TypeError, KeyError, AttributeError, OverflowError):
            samples.damaged += line.endswith(b"\n") and bool(line.strip())  # a last line may simply be cut off
    return samples


def _accumulated(
    trace: Trace, name: str, time_ns: NDArray[np.int64], count: NDArray[np.float64], wrap: float, top_rate: float
) -> NDArray[np.float64]:
    """Counts since the first sample, which never fall."""
    steps, seconds = np.diff(count), np.diff(time_ns) / 1e9
    fell = steps < 0
    steps[fell] += wrap
    if (reset := fell & ((steps < 0) | (steps > top_rate * np.maximum(seconds, 0.1)))).any():
        steps[reset] = seconds[reset] * steps[~reset].sum() / (seconds[~reset].sum() or 1)
        lost = units.duration(seconds[reset].sum() * 1e9)
        trace.notices.append(f"{name} was reset during the run: its mean rate stands in for {lost}.")
    return np.concatenate([[0], np.cumsum(steps)])


def _add_usage(trace: Trace, usage: pd.DataFrame) -> None:
    def add(name: str, unit: str, values: pd.Series[float], pid: int | None = None) -> None:
        if len(values := values.dropna()):
            _merge(trace, Series(name, unit, values.index.to_numpy(np.int64), np.asarray(values, float), pid))

    # What a process used before it was first seen counts then, so that the mean over the run is right.
    usage["cpu_ns"] = usage.groupby("pid")["cpu_ns"].diff().fillna(usage["cpu_ns"]).clip(lower=0)
    usage["peak"] = usage["peak"].fillna(usage["resident"])
    moments = usage.groupby("time_ns")
    tree = moments.sum(min_count=1)
    add(counters.RESIDENT, "bytes", tree["resident"])
    add(counters.ANONYMOUS, "bytes", tree["anonymous"])
    add(counters.PEAK, "bytes", moments["peak"].max().clip(lower=tree["resident"]).cummax())
    add(counters.CPU, "cores", tree["cpu_ns"] / np.diff(tree.index, prepend=0).clip(min=1))
    add(counters.THREADS, "threads", tree["threads"])
    for _, process in usage.set_index("time_ns").groupby("pid"):
        add(counters.PROCESS_RESIDENT, "bytes", process["resident"], int(process["pid"].iloc[0]))
        add(counters.PROCESS_ANONYMOUS, "bytes", process["anonymous"], int(process["pid"].iloc[0]))


def _merge(trace: Trace, new: Series) -> None:
    old = next((s for s in trace.counters if (s.name, s.unit, s.pid) == (new.name, new.unit, new.pid)), None)
    if old is None:
        trace.counters.append(old := Series(new.name, new.unit, new.time_ns[:0], new.value[:0], new.pid))
    old.time_ns, rows = np.unique(np.concatenate([old.time_ns, new.time_ns]), return_index=True)
    old.value = np.concatenate([old.value, new.value])[rows]
