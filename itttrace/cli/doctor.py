"""Check what this machine and this OpenVINO can measure, and say how to get what is missing."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import itttrace
from itttrace import layout, units
from itttrace.cli.run import interpreter
from itttrace.errors import Error, Unavailable
from itttrace.launch import checks, collector, trial
from itttrace.launch.checks import Check
from itttrace.render.names import printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--python", metavar="PATH", help="the interpreter or virtual environment (default: itttrace's)")
    parser.add_argument(
        "--calibrate", action="store_true", help="measure and keep this machine's compute and memory ceilings"
    )


def main(args: argparse.Namespace) -> int:
    results = [*_trial(interpreter(args.python) if args.python else sys.executable), *checks.machine()]
    width = max(len(check.subject) for check in results)
    for check in results:
        print(f"{'ok' if check.ok else 'missing':8}{check.subject:{width}}  {printable(check.detail)}")
        if check.fix and not check.ok:
            print(f"{'':{8 + width}}  fix: {check.fix}")
    if args.calibrate:
        from itttrace.launch.calibration import calibrate

        print("\nCeilings, kept for the runs to come:", flush=True)
        for name, value in calibrate().items():
            print(f"  {name}: {units.number(value)}")
    return 0


def _trial(python: str) -> list[Check]:
    """Run a tiny model in that Python, traced where that is possible: a version number proves nothing."""
    with tempfile.TemporaryDirectory(prefix="itttrace-") as scratch:
        result = Path(scratch, "result")
        tracer = [sys.executable, "-m", "itttrace", "run", "-q", "-o", str(result), "--"] if collector.library() else []
        done = subprocess.run(
            [*tracer, python, "-c", Path(trial.__file__).read_text(encoding="utf-8")],
            env={**os.environ, "CI": "true"},  # how older releases are told to send no telemetry
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
        )
        try:
            found = json.loads(done.stdout.splitlines()[-1])
        except (IndexError, ValueError):
            said = done.stderr.strip().rpartition("\n")[2] or f"it ended with status {done.returncode}"
            raise Error(f"{python} could not run a trial model: {said.removeprefix('itttrace: ')}") from None
        results = checks.environment(found)
        if "error" not in found:
            results.append(_layer_events(result))
        return results


def _layer_events(result: Path) -> Check:
    subject = "Per-layer events"
    if not (result / layout.MANIFEST).exists():
        return Check(subject, False, "not tested", "the test needs the built-in collector")
    try:
        layers = itttrace.load(result).table("layers")
        timed = set(layers.loc[layers["source"] == "itt", "layer"])
    except Unavailable:
        timed = set()
    if set(trial.LAYERS) <= timed:
        return Check(subject, True, "each layer of a trial model was timed, by name, in each inference")
    detail = "events without the layers' true names" if timed else "none from a trial model; only the counters' means"
    return Check(subject, False, detail, "run `pip install 'openvino>=2026.1'`")
