"""A result directory, as `itttrace run` writes it."""

from __future__ import annotations

import json
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from itttrace import layout, units
from itttrace.errors import Error
from itttrace.sources import facts, samples, text
from itttrace.sources.events import EventFiles
from itttrace.trace import Run, Trace

SETTLING_NS = 1_000_000  # a live program may still be writing what it timed this recently


def recognises(path: Path) -> bool:
    return (path / layout.MANIFEST).is_file() or any((path / layout.EVENTS).glob("*.itt"))


def started(path: Path) -> int | None:
    try:
        return int(_manifest(path)["start_unix_ns"])
    except (Error, KeyError, TypeError, ValueError):
        return None


def read(path: Path) -> Trace:
    manifest = _manifest(path)
    try:
        run, origin_ns = _run(path, manifest), _time(manifest["origin_ns"])
        start_ns, end_ns = (_time(edge or 0) for edge in manifest["window_ns"])
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
        raise Error(f"{path / layout.MANIFEST} is damaged: copy the result again") from None
    trace = _from_vtune(path, run) if manifest.get("collector") == "vtune" else _from_events(run, origin_ns, end_ns)
    if trace.facts.clock_origin_ns is not None:
        samples.attach(trace, path / layout.SAMPLES, trace.facts.clock_origin_ns)
    if trace.run.duration_ns is None:
        trace.run.duration_ns = 0
    if start_ns or end_ns:
        whole = trace.run.duration_ns
        trace.paused += [(a, b) for a, b in ((0, min(start_ns, whole)), (end_ns or whole, whole)) if a < b]
        until = f"to {units.duration(end_ns)}" if end_ns else "on"
        trace.notices.append(f"Only the window from {units.duration(start_ns)} {until} was recorded.")
    trace.paused.sort()
    return trace


def _from_events(run: Run, origin_ns: int, window_end_ns: int) -> Trace:
    trace, cut_ns, unfinished = Trace(run), window_end_ns, run.duration_ns is None
    if unfinished and _still_running(run):
        run.duration_ns = time.monotonic_ns() - origin_ns - SETTLING_NS
        cut_ns = min(cut_ns or run.duration_ns, run.duration_ns)
        trace.notices.append("The run is still going: this is what it has recorded so far.")
    elif unfinished:
        trace.notices.append("The launcher did not see the run end, so its exit status is unknown.")
    events = EventFiles(trace, run.path / layout.EVENTS, origin_ns, cut_ns)
    facts.attach_all(trace, run.path / layout.FACTS, origin_ns, events.births())
    run.duration_ns = run.duration_ns or events.end_ns()
    return trace


def _from_vtune(path: Path, run: Run) -> Trace:
    from itttrace.sources import vtune

    trace = vtune.read(path / layout.VTUNE, [path / layout.FACTS])
    theirs = trace.run
    theirs.path, theirs.command, theirs.exit_status, theirs.detail = path, run.command, run.exit_status, run.detail
    theirs.machine, theirs.calibration = {**run.machine, **theirs.machine}, run.calibration
    theirs.versions.update(run.versions)
    return trace


def _manifest(path: Path) -> dict[str, Any]:
    file = path / layout.MANIFEST
    try:
        manifest: dict[str, Any] = json.loads(text.sound_json(text.read_text(file)))
        version = int(manifest["format_version"])
    except FileNotFoundError:
        raise Error(f"{path} has lost its {layout.MANIFEST}: copy the whole result again") from None
    except (OSError, ValueError, TypeError, KeyError, OverflowError, RecursionError):
        raise Error(f"{file} is damaged, or is not itttrace's: copy the result again") from None
    if version > layout.FORMAT_VERSION:
        raise Error(
            f"{path} has the newer format version {version}, and this itttrace reads up to {layout.FORMAT_VERSION}: "
            "upgrade itttrace"
        )
    return manifest


def _run(path: Path, manifest: dict[str, Any]) -> Run:
    def optional(name: str, kind: Any) -> Any:
        return None if manifest.get(name) is None else kind(manifest[name])

    return Run(
        path=path,
        source="itttrace result",
        command=list(map(str, manifest["command"])),
        start_unix_ns=_time(manifest["start_unix_ns"]),
        duration_ns=optional("duration_ns", _time),
        pid=optional("pid", int),
        exit_status=optional("exit_status", int),
        detail=str(manifest["detail"]),
        machine={name: str(value) for name, value in manifest.get("machine", {}).items()},
        versions={"itttrace": str(manifest["itttrace"])},
        calibration={name: float(value) for name, value in manifest.get("calibration", {}).items()},
        span_cost_ns=optional("span_cost_ns", float),
    )


def _time(value: Any) -> int:
    if not 0 <= value < 2**62:
        raise ValueError
    return int(value)


def _still_running(run: Run) -> bool:
    import psutil

    with suppress(psutil.Error, ValueError, OverflowError):
        process = psutil.Process(run.pid or -1)
        same = abs(process.create_time() - (run.start_unix_ns or 0) / 1e9) < 5  # and not a later one with that pid
        return same and process.status() != psutil.STATUS_ZOMBIE
    return False
