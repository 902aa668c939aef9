"""The devices' rows as further threads of the page's timeline."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from itttrace.analysis import Analysis
from itttrace.trace.devices import DeviceTrack
from itttrace.trace.spans import Spans
from itttrace.views.devices import Content, DeviceRow, device_chunks
from itttrace.views.report.layers import row_numbers
from itttrace.views.report.span_names import Role, SpanName

DEVICE_PID = -(2**63) + 1  # a row passes as a thread of this process, with its number as the tid


class DeviceSpans:
    """`rows` and `names` are complete after the one pass through `chunks`."""

    def __init__(self, analysis: Analysis, first_label: int) -> None:
        self.rows: list[DeviceRow] = []
        self.names: list[SpanName] = []  # by label, from `first_label` on
        self._analysis = analysis
        self._first_label = first_label

    def count(self) -> int:
        return sum(len(spans) for _, spans in device_chunks(self._analysis))

    def chunks(self) -> Iterator[Spans]:
        first_labels: dict[DeviceTrack, int] = {}
        for row, spans in device_chunks(self._analysis):
            if row not in self.rows[-1:]:
                self.rows.append(row)
            if row.track not in first_labels:
                first_labels[row.track] = self._first_label + len(self.names)
                self.names += self._names(row)
            label = spans.label + first_labels[row.track]
            yield replace(spans, pid=DEVICE_PID, tid=len(self.rows) - 1, label=label)

    def _names(self, row: DeviceRow) -> Iterator[SpanName]:
        table_rows = row_numbers(self._analysis, on_device=True)
        for work in row.track.work:
            match row.content:
                case Content.DEVICES:
                    yield SpanName(Role.DEVICE, work.name, f"serves {row.model}")
                case Content.TASKS:
                    yield SpanName(Role.ENGINE_TASK, work.name, work.type)
                case Content.LAYERS:
                    number = table_rows.get((row.model, work.name))
                    linked = [] if number is None else [number]
                    yield SpanName(Role.LAYER, work.name, work.type, linked)
