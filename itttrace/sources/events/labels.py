"""From the label ids of one file to the labels of the trace, which all processes share."""

from __future__ import annotations

import numpy as np

from itttrace import vocabulary
from itttrace.sources.events.blocks import EventFile, LabelRecord
from itttrace.trace.spans import Ints, Kind, Label, Mask

NOT_A_SPAN = -1
SPARE_IDS = 4096


class LabelMap:
    def __init__(self, file: EventFile, shared: dict[Label, int]) -> None:
        """Adds the file's labels to `shared`, which numbers the labels of the trace."""
        # Ids are nearly dense, so a huge one is damage, and must not size the array.
        plausible = 2 * len(file.labels) + SPARE_IDS
        self.highest_id = min(max(file.labels, default=0), plausible)
        # By label id. One more entry stands for every higher id.
        self.numbers: Ints = np.full(self.highest_id + 2, NOT_A_SPAN)
        self.runtime_regions: list[int] = []
        self.frames: list[int] = []
        for label_id, record in file.labels.items():
            if not record.names_spans or label_id > self.highest_id:
                continue
            label = _label(file, record)
            number = shared.setdefault(label, len(shared))
            self.numbers[label_id] = number
            if label.kind == Kind.REGION and vocabulary.is_runtime(label.domain):
                self.runtime_regions.append(number)
            elif label.kind == Kind.FRAME:
                self.frames.append(number)
        self.span_ids: Mask = self.numbers != NOT_A_SPAN

    def ids(self, wanted: Mask) -> Mask:
        """A mask of the trace's labels as one of the file's ids."""
        return np.append(wanted, False)[self.numbers]  # NOT_A_SPAN indexes the added entry


def _label(file: EventFile, record: LabelRecord) -> Label:
    domain = file.text(record.domain)
    name = record.text
    if domain in vocabulary.KERNEL_DOMAINS:
        name = vocabulary.kernel_name(name)
    return Label(domain, name, Kind(record.kind), file.text(record.outer))
