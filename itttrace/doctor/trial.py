"""Checks a Python by running a tiny model in it: a version number proves nothing."""

from __future__ import annotations

import json
import os
import platform
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import itttrace
from itttrace import layout
from itttrace.doctor import trial_program
from itttrace.doctor.check import Check
from itttrace.errors import Error, Unavailable
from itttrace.launch import collector
from itttrace.sources import python_stacks
from itttrace.sources.python_stacks import losses

DEVICE_FIXES = {
    "CPU": "reinstall openvino",
    "GPU": (
        "with an Intel GPU, install its compute runtime (intel-opencl-icd) "
        "and join the group `render`"
    ),
    "NPU": "with an Intel NPU, install its driver and join the group `render`",
}
if sys.platform == "win32":
    DEVICE_FIXES["GPU"] = "with an Intel GPU, install Intel's graphics driver"
    DEVICE_FIXES["NPU"] = "with an Intel NPU, install Intel's NPU driver"


@dataclass(frozen=True)
class Found:
    """What the trial program prints."""

    ittapi: bool
    openvino: str = ""  # the version
    devices: dict[str, str] = field(default_factory=dict)  # full names, by "CPU" or "GPU.1"
    error: str | None = None


def checks(python: str) -> list[Check]:
    with tempfile.TemporaryDirectory(prefix="itttrace-") as scratch:
        result = Path(scratch, "result")
        found = _run(python, result)
        results = [_openvino(found), _ittapi(found)]
        if found.openvino:
            results += [_device(found, kind) for kind in DEVICE_FIXES]
        if found.error is None:
            results.append(_layer_events(result))
        results.append(_python_stacks(result))
        return results


def _run(python: str, result: Path) -> Found:
    """Traced into `result`, where that is possible."""
    command = [python, "-c", Path(trial_program.__file__).read_text(encoding="utf-8")]
    if collector.library():
        command = [sys.executable, "-m", "itttrace", "run", "-q", "-o", str(result), "--", *command]
    done = subprocess.run(
        command,
        env={**os.environ, "CI": "true"},  # how older releases are told to send no telemetry
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    try:
        return Found(**json.loads(done.stdout.splitlines()[-1]))
    except (IndexError, ValueError, TypeError):
        _, _, last_line = done.stderr.strip().rpartition("\n")
        cause = last_line.removeprefix("itttrace: ") or f"it ended with status {done.returncode}"
        raise Error(f"{python} could not run a trial model: {cause}") from None


def _openvino(found: Found) -> Check:
    if found.error is None:
        return Check("OpenVINO", True, found.openvino)
    return Check("OpenVINO", False, found.error, "run `pip install --upgrade openvino`")


def _ittapi(found: Found) -> Check:
    if found.ittapi:
        return Check("ittapi", True, "installed")
    detail = "not installed; only your own tasks and `--collector vtune` need it"
    has_wheel = platform.machine() in ("x86_64", "AMD64") and sys.platform != "darwin"
    return Check("ittapi", False, detail, "run `pip install ittapi`" if has_wheel else "")


def _device(found: Found, kind: str) -> Check:
    names = [name for device, name in found.devices.items() if device.partition(".")[0] == kind]
    detail = ", ".join(names) or "OpenVINO finds none"
    return Check(f"{kind} device", bool(names), detail, DEVICE_FIXES[kind])


def _layer_events(result: Path) -> Check:
    subject = "Per-layer events"
    if not (result / layout.MANIFEST).exists():
        return Check(subject, False, "not tested", "the test needs the built-in collector")
    timed = _timed_layers(result)
    if timed >= trial_program.LAYERS:
        detail = "each layer of a trial model was timed, by name, in each inference"
        return Check(subject, True, detail)
    if timed:
        detail = "events without the layers' true names"
    else:
        detail = "none from a trial model; only the counters' means"
    return Check(subject, False, detail, 'run `pip install "openvino>=2026.1"`')


def _python_stacks(result: Path) -> Check:
    subject = "Python's stacks"
    if not (result / layout.MANIFEST).exists():
        return Check(subject, False, "not tested", "the test needs the built-in collector")
    records = python_stacks.read(result / layout.STACKS, origin_ns=0)
    if records.segments:
        return Check(subject, True, "py-spy sampled the trial program")
    if not records.failures:
        return Check(subject, False, "not tested", "the trial program ended too soon")
    failure, *_ = records.failures
    return Check(subject, False, losses.cause_of(failure), losses.remedy_for(failure))


def _timed_layers(result: Path) -> set[str]:
    """Those that ITT events timed, and not OpenVINO's counters."""
    try:
        layers = itttrace.load(result).table("layers")
    except Unavailable:
        return set()
    return set(layers.loc[layers["source"] == "itt", "layer"])
