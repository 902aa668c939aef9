"""The probe's facts files, which are the same under every collector."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

from itttrace import layout, vocabulary
from itttrace.sources.facts.links import EngineNaming, Links
from itttrace.sources.facts.reader import Attachment, file_inside, read_file
from itttrace.trace import Trace
from itttrace.trace.spans import Label

__all__ = ["EngineNaming", "attach", "attach_all"]


def attach(trace: Trace, folders: Sequence[Path]) -> None:
    """For another collector's trace, in which each "attach" task names a facts file."""
    wanted = trace.select(lambda label: _file_named_by(label) is not None)
    if not wanted.any():
        return
    links = Links()
    for spans in trace.spans(wanted):
        middles = (spans.start + spans.end) // 2
        for label, middle_ns in zip(spans.label.tolist(), middles.tolist(), strict=True):
            name = _file_named_by(trace.labels[label]) or ""
            if path := _find(name, folders):
                read_file(trace, path, links, Attachment(spans.pid, middle_ns))
            else:
                trace.notices.append(
                    f"The facts file {name} is missing, so process {spans.pid} has no shapes or "
                    "graphs. Copy it into a folder `facts` inside the result."
                )
    links.tie_reads(trace.facts)


def attach_all(trace: Trace, folder: Path, origin_ns: int, namings: Iterable[EngineNaming]) -> None:
    """For a trace on the probe's own clock."""
    trace.facts.clock_origin_ns = origin_ns
    links = Links()
    files = sorted(folder.glob("*.jsonl"))
    for path in files:
        read_file(trace, path, links)
    links.tie_engines(trace.facts, namings)
    links.tie_reads(trace.facts)
    _note_unmatched(trace, present={path.name for path in files})
    if (folder / layout.NO_ITTAPI).exists():
        trace.notices.append(layout.NO_ITTAPI_NOTICE)


def _note_unmatched(trace: Trace, present: set[str]) -> None:
    named = set(filter(None, map(_file_named_by, trace.labels)))
    for name in sorted(named ^ present):
        if name in named:
            trace.notices.append(f"The facts file {name} is missing from the result.")
        else:
            trace.notices.append(f"The events that go with {name} are missing from the result.")


def _file_named_by(label: Label) -> str | None:
    if label.domain != vocabulary.PROBE_DOMAIN:
        return None
    task = vocabulary.ProbeTask(label.name)
    if task.title != vocabulary.ATTACH:
        return None
    return f"{task.site}.jsonl"


def _find(name: str, folders: Sequence[Path]) -> Path | None:
    for folder in folders:
        if path := file_inside(folder, name):
            return path
    return None
