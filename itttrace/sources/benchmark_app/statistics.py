"""benchmark_app's statistics report, which says what was run."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from itttrace.errors import Error
from itttrace.sources import text

CSV_HEADING = re.compile(r'(?m)^"?(?:Command line parameters|Configuration setup)[^\w\n]*$')
JSON_KEY = '"execution_results"'


class Settings(NamedTuple):
    """As the report spells them; empty where it has none."""

    topology: str
    device: str
    iterations: str


def recognises(head: str) -> bool:
    return JSON_KEY in head or bool(CSV_HEADING.search(head))


def read(folder: Path) -> Settings:
    """The report is optional, so one that is missing or damaged only leaves the settings empty."""
    entries = _from_csv(folder / "benchmark_report.csv")
    if not entries:
        entries = _from_json(folder / "benchmark_report.json")

    def entry(name: str, in_cpp_json: str) -> str:
        return entries.get(name) or entries.get(in_cpp_json, "")

    return Settings(
        topology=entries.get("topology", ""),
        device=entry("target device", in_cpp_json="target_device"),
        iterations=entry("total number of iterations", in_cpp_json="iterations_num"),
    )


def _from_csv(path: Path) -> dict[str, str]:
    try:
        lines = text.read_text(path).split("\n")
    except (Error, OSError):
        return {}
    entries = {}
    for line in lines:
        cells = text.cells(line, text.delimiter(line))
        if len(cells) > 1:
            name, value, *_ = cells
            entries[name.lower()] = value
    return entries


def _from_json(path: Path) -> dict[str, str]:
    entries = {}
    with suppress(Error, OSError, ValueError, AttributeError, RecursionError):
        for section in json.loads(text.read_text(path)).values():
            for name, value in section.items():
                entries[name] = str(value)
    return entries
