"""The per-layer counters that benchmark_app writes as CSV or JSON, or prints with -pc."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from itttrace.sources import text
from itttrace.trace.facts import LayerCounter

COLUMNS = ("layername", "execstatus", "layertype", "exectype", "realtime(ms)")
KEYS = ("name", "status", "node_type", "exec_type", "real_time")
JSON = re.compile(r'"(?:avg|detailed|sorted\w*)_performance"\s*:')
PRINTED = re.compile(
    r"^(.*?) +((?:Status\.)?(?:EXECUTED|NOT_RUN|OPTIMIZED_OUT)) +"
    r"layerType: (.*?) *execType: (.*?) *realTime \(ms\): (\S+)",
    re.MULTILINE,
)


class Row(NamedTuple):
    request: int
    name: str
    status: str
    type: str
    kernel: str
    milliseconds: str


def recognises(head: str) -> bool:
    return bool(JSON.search(head) or ("layerType:" in head and PRINTED.search(head))) or any(
        map(_columns, head.split("\n"))
    )


def parse(content: str, notices: list[str]) -> list[LayerCounter]:
    """The executed layers, each with its mean over the requests that ran it. Damaged JSON raises ValueError."""
    found = list(_from_json(content) if JSON.search(content) else _from_csv(content)) or list(_from_console(content))
    mark = text.decimal_mark((row.milliseconds for row in found), "," if any("," in row[-1] for row in found) else ".")
    times: dict[tuple[str, int], list[float]] = {}
    layers: dict[tuple[str, int], Row] = {}
    seen: Counter[tuple[int, str]] = Counter()
    damaged = 0
    for row in found:
        seen[row.request, row.name] += 1
        key = row.name, seen[row.request, row.name]  # the console shortens names until some are the same
        time = text.number(row.milliseconds, mark)
        if time is None or not 0 <= time < 1e9:
            damaged += 1
        elif row.status.upper().endswith("EXECUTED"):
            layers.setdefault(key, row)
            times.setdefault(key, []).append(time)
    if damaged:
        notices.append(f"Left out: rows that are cut off or have no valid time ({damaged:,}).")
    if any(name.endswith("...") for name, _ in layers):
        notices.append("benchmark_app shortens the names that it prints; `-report_type average_counters` keeps them.")
    return [
        LayerCounter(
            name if nth == 1 else f"{name} ({nth})", row.type, row.kernel, round(sum(spent) / len(spent) * 1e6)
        )
        for ((name, nth), row), spent in zip(layers.items(), times.values(), strict=True)
    ]


def _columns(line: str) -> list[int]:
    """Where a header line has each of COLUMNS; empty for any other line."""
    if "exec" not in line.lower():
        return []
    headings = [re.sub(r"[\s_]", "", cell.lower()) for cell in text.cells(line, text.delimiter(line))]
    return [headings.index(column) for column in COLUMNS] if set(COLUMNS) <= set(headings) else []


def _from_csv(content: str) -> Iterator[Row]:
    """A detailed report has a block for each request, each under its own header."""
    request, mark = 0, ""
    columns: list[int] = []
    lines = content.split("\n")
    for number, line in enumerate(lines, 1):
        if header := _columns(line):
            request, mark, columns = request + 1, text.delimiter(line), header
            width = len(text.cells(line.rstrip(mark), mark))
        elif columns and len(cells := text.cells(line, mark)) > 1:
            status = next((at for at, cell in enumerate(cells) if re.fullmatch(r"(?i)(status\.)?executed", cell)), None)
            if status is None:
                continue
            if columns[:2] == [0, 1]:  # benchmark_app does not quote a name that holds the delimiter
                cells[:status] = [mark.join(cells[:status])]
            whole = len(cells) > max(columns) and not (number == len(lines) and len(cells) < width)
            fits = whole and not any(cells[width:])
            yield Row(request, *(cells[column] if fits else "" for column in columns))


def _from_json(content: str) -> Iterator[Row]:
    try:
        for key, requests in json.loads(text.sound_json(content)).items():
            if key.endswith("_performance"):
                for number, request in enumerate(requests if isinstance(requests, list) else [requests]):
                    yield from (Row(number, *(str(node[key]) for key in KEYS)) for node in request["nodes"])
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"unexpected structure at {error}") from None


def _from_console(content: str) -> Iterator[Row]:
    for request, block in enumerate(content.split("Total time")):
        yield from (Row(request, *found) for found in PRINTED.findall(block))
