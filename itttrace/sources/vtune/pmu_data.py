"""Samples of hardware events, which VTune keeps beside its database in files of fixed records."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from lxml import etree
from numpy.typing import NDArray

from itttrace.errors import Error
from itttrace.sources import markup
from itttrace.sources.vtune.database import Database
from itttrace.trace import Trace
from itttrace.trace.spans import Ints

METADATA = "container.metadata"
KEY = "end_tsc"  # the first field of a record, and the name of their folder
FIELD_TYPES = {"indexFields": "<i4", "int64Fields": "<i8", "doubleFields": "<f8"}
RECORD_ALIGNMENT = 8
NO_RECORDS = 2**64 - 1  # as the size of an empty container

# The field behind each column of EventSamples.
FIELDS = {
    "start": "start_tsc",
    "end": "end_tsc",
    "weight": "count",
    "callsite": "attr.callsite",
    "event": "attr.event_type",
    "thread": "__bucket_idx.dd_thread",
}


class EventSamples(NamedTuple):
    start: Ints  # in ticks
    end: Ints
    weight: Ints  # how many events it stands for
    callsite: Ints  # these three are rowids
    event: Ints
    thread: Ints


def read(trace: Trace, database: Database) -> EventSamples:
    return _from_files(trace, database.path.parent / "pmu_data") or _from_table(database)


def _from_files(trace: Trace, folder: Path) -> EventSamples | None:
    if not (folder / METADATA).is_file():
        return None
    try:
        entry = markup.parse(folder / METADATA).find(f"entry[@path='{KEY}']")
        if entry is None:
            return None
        layout = _layout(entry, folder)
        expected = int(markup.attribute(entry, "size") or 0)
        if expected in (0, NO_RECORDS):
            return None
        records = _records(folder / KEY, layout)[:expected]
    except (Error, OSError) as error:  # the tasks are still worth having
        trace.notices.append(f"The hardware samples cannot be read: {error}.")
        return None
    if len(records) < expected:
        trace.notices.append(
            f"{expected - len(records):,} of {expected:,} hardware samples "
            f"are missing from {folder}: copy it again."
        )
    if not len(records):
        return None
    columns = {column: records[field].astype(np.int64) for column, field in FIELDS.items()}
    return EventSamples(**columns)


def _layout(entry: etree._Element, folder: Path) -> np.dtype[Any]:
    """The fields are packed, and the record is padded at its end."""
    formats = {KEY: "<i8"}
    for group, field_type in FIELD_TYPES.items():
        for field in entry.iterfind(f"{group}/field"):
            formats[str(field.get("path"))] = field_type
    for name in FIELDS.values():
        if name not in formats:
            raise Error(f"the records in {folder} have no field {name}")
    packed = np.dtype(list(formats.items())).itemsize
    padding = -packed % RECORD_ALIGNMENT
    size = packed + padding
    return np.dtype({"names": list(formats), "formats": list(formats.values()), "itemsize": size})


def _records(folder: Path, layout: np.dtype[Any]) -> NDArray[Any]:
    chunks = [np.empty(0, layout)]
    for entry in markup.parse(folder / "mapping.xml").iter("fileEntry"):
        path = folder / Path(markup.attribute(entry, "value")).name
        if path.is_file():
            whole_records = path.stat().st_size // layout.itemsize
            chunks.append(np.fromfile(path, layout, whole_records))
    return np.concatenate(chunks)


def _from_table(database: Database) -> EventSamples:
    """The same columns from the database, which has a view for them too."""
    thread = database.optional("dd_band", "dd_thread", alias="b")
    columns = database.columns(
        "pmu_data",
        [
            "d.start_tsc",
            "d.end_tsc",
            "d.count",
            "IFNULL(s.callsite, -1)",
            "IFNULL(s.event_type, -1)",
            f"IFNULL({thread}, -1)",
        ],
        """JOIN dd_sample s ON s.rowid = d.attr
           LEFT JOIN dd_band b ON b.rowid = d.__bucket_idx""",
    )
    return EventSamples(*columns)
