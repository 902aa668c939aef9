"""What a summary report says of the run."""

from __future__ import annotations

import re
from datetime import datetime
from itertools import pairwise

from itttrace import vtune_tool
from itttrace.sources.vtune_report import figures
from itttrace.trace import Run

ELAPSED = "elapsed time"
GPU_TIME = "gpu time"
COMMAND = "application command line"
START = "collection start time"
MACHINE = {
    "host": "computer name",
    "os": "operating system",
    "cpu": "name",  # the first "Name" is the CPU's
    "cores": "logical cpu count",
}
METRICS = (ELAPSED, GPU_TIME, COMMAND, START, *MACHINE.values())

# "  Name: value" in text, "2,Name,value" in CSV, and two columns in Amplifier's text.
METRIC = re.compile(
    r'\s*(?:"?\d[\d.E+]*"?[,;\t|] *)?'  # the level, in CSV
    rf'"?(?P<name>{"|".join(METRICS)})"? ?'
    r"(?:[:,;\t|]| {2})\s*"
    r"(?P<value>.*?)[,;\t|\s]*",
    re.IGNORECASE,
)
QUOTED = re.compile(r'"((?:[^"]|"")*)"')


def runs(lines: list[str]) -> list[list[str]]:
    """The lines of each run in a capture of several. A summary opens with the elapsed time."""
    starts = [number for number, line in enumerate(lines) if _time_ns(line, ELAPSED) is not None]
    edges = [0, *starts[1:], len(lines)]
    return [lines[start:end] for start, end in pairwise(edges)]


def describe(run: Run, lines: list[str]) -> None:
    metrics = _metrics(lines)
    # Alone, a line that begins with "Name" may be anything.
    if MACHINE["host"] in metrics or MACHINE["cores"] in metrics:
        run.machine = {key: metrics[name] for key, name in MACHINE.items() if metrics.get(name)}
    run.command = vtune_tool.command_words(metrics.get(COMMAND, ""))
    run.duration_ns = _first_time_ns(lines, ELAPSED)
    run.start_unix_ns = _unix_ns(metrics.get(START, ""))


def gpu_time_ns(lines: list[str]) -> int | None:
    return _first_time_ns(lines, GPU_TIME)


def _metrics(lines: list[str]) -> dict[str, str]:
    """The first value of each."""
    metrics: dict[str, str] = {}
    for metric in filter(None, map(METRIC.fullmatch, lines)):
        metrics.setdefault(metric["name"].lower(), _unquoted(metric["value"]))
    return metrics


def _unquoted(value: str) -> str:
    """In text, a command line may have several quoted words, which must stay as they are."""
    quoted = QUOTED.fullmatch(value)
    return quoted[1].replace('""', '"') if quoted else value


def _first_time_ns(lines: list[str], name: str) -> int | None:
    times = (_time_ns(line, name) for line in lines)
    return next((time for time in times if time is not None), None)


def _time_ns(line: str, name: str) -> int | None:
    metric = METRIC.fullmatch(line)
    if not metric or metric["name"].lower() != name:
        return None
    (time_ns,) = figures.times([metric["value"].strip('"')])
    return time_ns


def _unix_ns(moment: str) -> int | None:
    try:
        parsed = datetime.strptime(moment.replace("UTC", "+0000"), "%H:%M:%S %d/%m/%Y %z")
    except ValueError:
        return None
    return int(parsed.timestamp()) * 10**9
