"""The per-layer counters that benchmark_app writes as CSV or JSON, or prints with -pc."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from itttrace.sources import text
from itttrace.sources.benchmark_app import printed
from itttrace.trace.facts import LayerCounter

# Both in the order of Row's fields, from its name on.
CSV_COLUMNS = ("layername", "execstatus", "layertype", "exectype", "realtime(ms)")
JSON_KEYS = ("name", "status", "node_type", "exec_type", "real_time")
JSON_SECTION = re.compile(r'"(?:avg|detailed|sorted\w*)_performance"\s*:')
EXECUTED = re.compile(r"(?i)(status\.)?executed")
IMPOSSIBLE_MILLISECONDS = 1e9
ROUNDING_MILLISECONDS = 0.001
NS_PER_MILLISECOND = 1e6


class Row(NamedTuple):
    """One layer in one request. A damaged row has no fields but its request."""

    request: int
    name: str = ""
    status: str = ""
    type: str = ""
    kernel: str = ""
    milliseconds: str = ""


@dataclass
class _Layer:
    first_row: Row
    occurrence: int  # among a request's rows of its name: the console shortens names to duplicates
    milliseconds: list[float] = field(default_factory=list)

    def counter(self) -> LayerCounter:
        row = self.first_row
        name = row.name if self.occurrence == 1 else f"{row.name} ({self.occurrence})"
        mean = sum(self.milliseconds) / len(self.milliseconds)
        return LayerCounter(name, row.type, row.kernel, round(mean * NS_PER_MILLISECOND))


class Counters(NamedTuple):
    layers: list[LayerCounter]
    is_whole: bool  # as far as the file shows


class _Header(NamedTuple):
    delimiter: str
    columns: list[int]  # where each of CSV_COLUMNS is
    width: int


def recognises(head: str) -> bool:
    if JSON_SECTION.search(head):
        return True
    return are_printed(head) or any(_header(line) for line in head.split("\n"))


def are_printed(head: str) -> bool:
    return any(printed.layer(line) for line in head.split("\n") if printed.MARK in line)


def parse(content: str, notices: list[str]) -> Counters:
    """The executed layers, each with its mean over the requests that ran it.

    Damaged JSON raises ValueError.
    """
    rows = _rows(content)
    decimal_mark = _decimal_mark(rows)
    layers: dict[tuple[str, int], _Layer] = {}
    occurrences: Counter[tuple[int, str]] = Counter()
    damaged = 0
    for row in rows:
        occurrences[row.request, row.name] += 1
        occurrence = occurrences[row.request, row.name]
        time = text.number(row.milliseconds, decimal_mark)
        if time is None or not 0 <= time < IMPOSSIBLE_MILLISECONDS:
            damaged += 1
        elif row.status.upper().endswith("EXECUTED"):
            layer = layers.setdefault((row.name, occurrence), _Layer(row, occurrence))
            layer.milliseconds.append(time)

    if damaged:
        notices.append(f"Left out: rows that are cut off or have no valid time ({damaged:,}).")
    if any(name.endswith("...") for name, _ in layers):
        notices.append(
            "benchmark_app shortens the names that it prints; "
            "`-report_type average_counters` keeps them."
        )
    is_whole = not damaged and not _falls_short(rows, printed.total_milliseconds(content))
    if not is_whole and not damaged:
        notices.append("The layers sum to less than the printed total, so some are missing.")
    return Counters([layer.counter() for layer in layers.values()], is_whole)


def _falls_short(rows: list[Row], total: float | None) -> bool:
    """As when only the end of a log was kept. `total` is of the first request."""
    if total is None:
        return False
    first = [text.number(row.milliseconds) or 0 for row in rows if row.request == 0]
    return sum(first) < total - ROUNDING_MILLISECONDS * (len(first) + 1)


def _rows(content: str) -> list[Row]:
    reader = _from_json if JSON_SECTION.search(content) else _from_csv
    return list(reader(content)) or list(_from_console(content))


def _decimal_mark(rows: list[Row]) -> str:
    figures = [row.milliseconds for row in rows]
    has_comma = any("," in figure for figure in figures)
    return text.decimal_mark(figures, "," if has_comma else ".")


def _header(line: str) -> _Header | None:
    if "exec" not in line.lower():  # spares the other lines the splitting
        return None
    delimiter = text.delimiter(line)
    headings = [re.sub(r"[\s_]", "", cell.lower()) for cell in text.cells(line, delimiter)]
    if not set(headings).issuperset(CSV_COLUMNS):
        return None
    columns = [headings.index(column) for column in CSV_COLUMNS]
    width = len(text.cells(line.rstrip(delimiter), delimiter))
    return _Header(delimiter, columns, width)


def _from_csv(content: str) -> Iterator[Row]:
    """A detailed report has a block for each request, each under its own header."""
    request = 0
    header = None
    lines = content.split("\n")
    for number, line in enumerate(lines, 1):
        if next_header := _header(line):
            header = next_header
            request += 1
        elif header:
            row = _executed_row(line, header, request, ended=number < len(lines))
            if row:
                yield row


def _executed_row(line: str, header: _Header, request: int, ended: bool) -> Row | None:
    """`ended` says that a line break follows; without one the file may have been cut off here."""
    cells = text.cells(line, header.delimiter)
    statuses = [position for position, cell in enumerate(cells) if EXECUTED.fullmatch(cell)]
    if len(cells) < 2 or not statuses:
        return None
    name_column, status_column, *_ = header.columns
    if name_column == 0 and status_column == 1:
        # benchmark_app does not quote a name that holds the delimiter.
        status = statuses[0]
        cells[:status] = [header.delimiter.join(cells[:status])]
    too_short = len(cells) <= max(header.columns)
    cut_off = not ended and len(cells) < header.width
    too_long = any(cells[header.width :])
    if too_short or cut_off or too_long:
        return Row(request)
    return Row(request, *(cells[column] for column in header.columns))


def _from_json(content: str) -> Iterator[Row]:
    try:
        for key, section in json.loads(text.sound_json(content)).items():
            if not key.endswith("_performance"):
                continue
            requests = section if isinstance(section, list) else [section]
            for number, request in enumerate(requests):
                for node in request["nodes"]:
                    yield Row(number, *(str(node[key]) for key in JSON_KEYS))
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"unexpected structure at {error}") from None


def _from_console(content: str) -> Iterator[Row]:
    for request, block in enumerate(content.split("Total time")):
        for line in block.split("\n"):
            if printed.MARK not in line:
                continue
            layer = printed.layer(line)
            if layer is None or layer.milliseconds is None:
                yield Row(request)
            else:
                time = f"{layer.milliseconds:f}"
                yield Row(request, layer.name, layer.status, layer.type, layer.kernel, time)
