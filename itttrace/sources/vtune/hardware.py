"""Hardware event samples, which VTune keeps beside its database in files of fixed-size records."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itttrace.errors import Error
from itttrace.sources import markup
from itttrace.sources.vtune.database import Database
from itttrace.sources.vtune.tasks import owners
from itttrace.trace import Trace
from itttrace.trace.spans import Ints

FIELD_TYPES = {"indexFields": "<i4", "int64Fields": "<i8", "doubleFields": "<f8"}
FIELDS = ("start_tsc", "end_tsc", "count", "attr.callsite", "attr.event_type", "__bucket_idx.dd_thread")
NO_RECORDS = 2**64 - 1  # as the size of an empty container
# For each measure, the events that give it, best first: their names differ between CPUs.
REFERENCE_CYCLES = ("CPU_CLK_UNHALTED.REF_TSC", "CPU_CLK_UNHALTED.REF")
CYCLES = ("CPU_CLK_UNHALTED.THREAD", "CPU_CLK_UNHALTED.CORE", "CPU_CLK_UNHALTED.THREAD_P", "CPU_CLK_UNHALTED")
INSTRUCTIONS = ("INST_RETIRED.ANY", "INST_RETIRED.ANY_P", "INSTRUCTIONS_EXECUTED")


def read(trace: Trace, database: Database) -> pd.DataFrame:
    """A row for each sample of an event that measures time, clockticks or instructions."""
    columns = _from_files(trace, database.path.parent / "pmu_data") or _from_table(database)
    start, end, count, callsite, event, thread = columns
    configured = _events(database)
    seen = set(np.unique(event).tolist())
    names = {key: name for key, name, period in configured if key in seen and period != 0}

    def counts(choices: tuple[str, ...]) -> Ints | None:
        best = next((name for name in choices if name in names.values()), None)
        # A hybrid CPU has the same event once for each kind of core.
        return count * np.isin(event, [key for key in names if names[key] == best]) if best else None

    measures = {"clockticks": counts(CYCLES), "instructions": counts(INSTRUCTIONS)}
    hertz = [row[0] for row in database.rows("dd_marker_info", "SELECT cpu_frequency FROM dd_marker_info") if row[0]]
    if hertz and (cycles := counts(REFERENCE_CYCLES + CYCLES)) is not None:
        measures["cpu_ns"] = np.rint(cycles * (1e9 / hertz[0])).astype(np.int64)
        if counts(REFERENCE_CYCLES) is None:
            trace.notices.append("CPU time is derived from clockticks at the CPU's base frequency.")
    measured = pd.DataFrame({name: column for name, column in measures.items() if column is not None}, range(len(end)))
    if measured.columns.empty and len(end):
        what = "sampled no event that measures time" if names else "only counted hardware events, and took no samples"
        trace.profile.missing = f"VTune {what}; collect `hotspots` with the knob sampling-mode=sw"
    elif not len(end) and any(period for _, name, period in configured if name in REFERENCE_CYCLES + CYCLES):
        trace.profile.missing = "sqlite-db/pmu_data holds no samples; the run was too short, or the copy is incomplete"
    pid, tid = owners(database, thread, "dd_thread")
    return measured.assign(start=start, end=end, callsite=callsite, pid=pid, tid=tid)[measured.any(axis=1)]


def _events(database: Database) -> list[tuple[int, str, int | None]]:
    """The rowid and name of each event, and how many of it make a sample: 0 where it was only counted."""
    period = database.column("dd_sample_event_type", "events_per_sample", "t")
    types = database.rows("dd_sample_event_type", f"SELECT rowid, name, {period} FROM dd_sample_event_type t")
    # Until 2020 Update 1, `name` is the name itself.
    names = dict(database.rows("dd_sample_event_name", "SELECT rowid, value FROM dd_sample_event_name"))
    return [(key, str(names.get(name, name)).partition(":")[0], period) for key, name, period in types]


def _from_files(trace: Trace, folder: Path) -> list[Ints]:
    if not (folder / "container.metadata").is_file():
        return []
    try:
        records, expected = _records(folder)
    except (Error, OSError) as error:  # the tasks are still worth having
        trace.notices.append(f"The hardware samples cannot be read: {error}.")
        return []
    if len(records) < expected:
        trace.notices.append(
            f"{expected - len(records):,} of {expected:,} hardware samples are missing from {folder}: copy it again."
        )
    return [records[name].astype(np.int64) for name in FIELDS] if len(records) else []


def _records(folder: Path) -> tuple[NDArray[Any], int]:
    """The records that are there, and how many there should be."""
    entry = markup.parse(folder / "container.metadata").find("entry[@path='end_tsc']")
    if entry is None:
        return np.empty(0), 0
    fields = {"end_tsc": "<i8"}
    for group, kind in FIELD_TYPES.items():
        fields |= {str(field.get("path")): kind for field in entry.iterfind(f"{group}/field")}
    if lacking := [name for name in FIELDS if name not in fields]:
        raise Error(f"the records in {folder} have no field {lacking[0]}")
    size = -(-np.dtype(list(fields.items())).itemsize // 8) * 8  # packed, and padded at the end
    record = np.dtype({"names": list(fields), "formats": list(fields.values()), "itemsize": size})
    expected = int(markup.attribute(entry, "size") or 0) % NO_RECORDS
    chunks = [np.empty(0, record)]
    if expected:
        for file in markup.parse(folder / "end_tsc" / "mapping.xml").iter("fileEntry"):
            chunk = folder / "end_tsc" / Path(markup.attribute(file, "value")).name
            if chunk.is_file():
                chunks.append(np.fromfile(chunk, record, chunk.stat().st_size // size))
    return np.concatenate(chunks)[:expected], expected


def _from_table(database: Database) -> list[Ints]:
    """The same columns from the database, which has a view for them too."""
    query = f"""SELECT d.start_tsc, d.end_tsc, d.count, IFNULL(s.callsite, -1), IFNULL(s.event_type, -1),
                       IFNULL({database.column("dd_band", "dd_thread", "b")}, -1)
                FROM pmu_data d JOIN dd_sample s ON s.rowid = d.attr LEFT JOIN dd_band b ON b.rowid = d.__bucket_idx"""
    return list(database.columns("pmu_data", len(FIELDS), query))
