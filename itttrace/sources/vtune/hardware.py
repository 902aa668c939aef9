"""What the samples of hardware events measure: clockticks, instructions and CPU time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from itttrace.sources.vtune import pmu_data, threads
from itttrace.sources.vtune.database import Database
from itttrace.sources.vtune.pmu_data import EventSamples
from itttrace.trace import Trace
from itttrace.trace.spans import Ints

# For each measure, the events that give it, best first: their names differ between CPUs.
REFERENCE_CYCLES = ("CPU_CLK_UNHALTED.REF_TSC", "CPU_CLK_UNHALTED.REF")
CYCLES = (
    "CPU_CLK_UNHALTED.THREAD",
    "CPU_CLK_UNHALTED.CORE",
    "CPU_CLK_UNHALTED.THREAD_P",
    "CPU_CLK_UNHALTED",
)
INSTRUCTIONS = ("INST_RETIRED.ANY", "INST_RETIRED.ANY_P", "INSTRUCTIONS_EXECUTED")

USE_TIMER = "collect `hotspots` with the knob sampling-mode=sw"


class _Event(NamedTuple):
    key: int
    name: str
    period: int | None  # how many make a sample; 0 where it was only counted


def read(trace: Trace, database: Database) -> pd.DataFrame:
    """A row for each sample of an event that measures time, clockticks or instructions."""
    samples = pmu_data.read(trace, database)
    configured = _events(database)
    seen = set(np.unique(samples.event).tolist())
    sampled = [event for event in configured if event.key in seen and event.period != 0]

    measures = _measures(trace, database, samples, sampled)
    if not len(samples.end):
        trace.profile.missing = _why_no_samples(configured)
    elif not measures:
        trace.profile.missing = _why_no_measures(sampled)

    table = pd.DataFrame(measures, index=range(len(samples.end)))
    measures_any = table.any(axis=1)
    owners = threads.of_threads(database, samples.thread)
    table = table.assign(
        start=samples.start,
        end=samples.end,
        callsite=samples.callsite,
        pid=owners.pid,
        tid=owners.tid,
    )
    return table[measures_any]


def _measures(
    trace: Trace, database: Database, samples: EventSamples, sampled: list[_Event]
) -> dict[str, Ints]:
    def counts(keys: list[int]) -> Ints:
        return np.where(np.isin(samples.event, keys), samples.weight, 0)

    cycles = _best(sampled, CYCLES)
    reference_cycles = _best(sampled, REFERENCE_CYCLES)
    instructions = _best(sampled, INSTRUCTIONS)
    hertz = _base_frequency(database)

    measures = {}
    if cycles:
        measures["clockticks"] = counts(cycles)
    if instructions:
        measures["instructions"] = counts(instructions)
    if hertz and (reference_cycles or cycles):
        cpu_ns = counts(reference_cycles or cycles) * (1e9 / hertz)
        measures["cpu_ns"] = np.rint(cpu_ns).astype(np.int64)
        if not reference_cycles:
            trace.notices.append("CPU time is derived from clockticks at the CPU's base frequency.")
    return measures


def _best(events: list[_Event], names: Sequence[str]) -> list[int]:
    """The keys of the first name that is there. A hybrid CPU has one for each kind of core."""
    for name in names:
        if keys := [event.key for event in events if event.name == name]:
            return keys
    return []


def _why_no_samples(configured: list[_Event]) -> str:
    """Empty unless there should have been some."""
    if any(event.period for event in configured if event.name in REFERENCE_CYCLES + CYCLES):
        return (
            "sqlite-db/pmu_data holds no samples; the run was too short, or the copy is incomplete"
        )
    return ""


def _why_no_measures(sampled: list[_Event]) -> str:
    if sampled:
        return f"VTune sampled no event that measures time; {USE_TIMER}"
    return f"VTune only counted hardware events, and took no samples; {USE_TIMER}"


def _base_frequency(database: Database) -> float | None:
    rows = database.rows("dd_marker_info", ["cpu_frequency"])
    return next((hertz for (hertz,) in rows if hertz), None)


def _events(database: Database) -> list[_Event]:
    period_column = database.optional("dd_sample_event_type", "events_per_sample", alias="d")
    types = database.rows("dd_sample_event_type", ["rowid", "name", period_column])
    names = dict(database.rows("dd_sample_event_name", ["rowid", "value"]))
    events = []
    for key, name, period in types:
        full_name = str(names.get(name, name))  # until 2020 Update 1, `name` is the name itself
        bare_name, _, _ = full_name.partition(":")
        events.append(_Event(key, bare_name, period))
    return events
