"""What a summary report says of the run."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import datetime

from itttrace.sources.vtune.circumstances import words
from itttrace.sources.vtune_report.grids import decimal_mark, nanoseconds
from itttrace.trace import Run

MACHINE = {"host": "computer name", "os": "operating system", "cpu": "name", "cores": "logical cpu count"}
METRICS = ("elapsed time", "application command line", "collection start time", *MACHINE.values())
# "  Name: value" in text, "2,Name,value" in CSV, and two columns in Amplifier's text.
LINE = re.compile(rf'\s*(?:"?\d+"?[,;\t|] *)?"?({"|".join(METRICS)})"? ?(?:[:,;\t|]| {{2}})\s*(.*?)[,;\t|\s]*', re.I)


def runs(lines: list[str]) -> list[list[str]]:
    """The lines of each run in a capture of several. A summary opens with the elapsed time."""
    starts = [number for number, line in enumerate(lines) if _elapsed(line) is not None]
    return [lines[start:end] for start, end in zip([0, *starts[1:]], [*starts[1:], None], strict=True)]


def describe(run: Run, lines: list[str]) -> None:
    metrics = {}
    for found in filter(None, map(LINE.fullmatch, reversed(lines))):  # the first "Name" is the CPU's
        value = found[2]
        quoted = re.fullmatch(r'"((?:[^"]|"")*)"', value)
        metrics[found[1].lower()] = quoted[1].replace('""', '"') if quoted else value
    if "computer name" in metrics or "logical cpu count" in metrics:
        run.machine = {key: metrics[name] for key, name in MACHINE.items() if metrics.get(name)}
    run.command = words(metrics.get("application command line", ""))
    run.duration_ns = next((time for time in map(_elapsed, lines) if time is not None), None)
    with suppress(ValueError):
        began = metrics.get("collection start time", "").replace("UTC", "+0000")
        run.start_unix_ns = int(datetime.strptime(began, "%H:%M:%S %d/%m/%Y %z").timestamp()) * 10**9


def _elapsed(line: str) -> int | None:
    found = LINE.fullmatch(line)
    if not found or found[1].lower() != "elapsed time":
        return None
    value = found[2].strip('"')
    return nanoseconds(value, decimal_mark([value.rstrip("s ")]))
