"""One row of the timeline: bars, and captions on those that have room."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from itttrace import vocabulary
from itttrace.render.plots import style
from itttrace.render.plots.bars import Bars
from itttrace.render.plots.lettering import text
from itttrace.trace.intervals import Window
from itttrace.trace.spans import Ints, Spans

MOST_CAPTIONS = 20  # for each colour in a lane
LETTERS_ACROSS = 125


class Caption(NamedTuple):
    start_ns: int
    end_ns: int
    colour: str
    words: str


@dataclass
class Lane:
    bars: dict[str, Bars] = field(default_factory=dict)  # by colour
    captions: list[Caption] = field(default_factory=list)

    def add(self, window: Window, colour: str, start: ArrayLike, end: ArrayLike) -> None:
        self.bars.setdefault(colour, Bars(window)).add(start, end)

    def add_spans(self, window: Window, colour: str, spans: Spans, names: Sequence[str]) -> None:
        """With captions. `names` goes by label."""
        self.add(window, colour, spans.start, spans.end)
        roomy = spans[wide(window, spans.start, spans.end)]
        for start, end, label in zip(roomy.start, roomy.end, roomy.label, strict=True):
            self.captions.append(Caption(start, end, colour, names[label]))

    def distinct_captions(self) -> list[Caption]:
        """The first of those in one place: the calls of a batch share theirs."""
        by_place: dict[tuple[int, int], Caption] = {}
        for caption in self.captions:
            by_place.setdefault((caption.start_ns, caption.end_ns), caption)
        return list(by_place.values())

    def busy_ns(self) -> int:
        return sum(bars.total_ns for bars in self.bars.values())


def wide(window: Window, start: ArrayLike, end: ArrayLike) -> Ints:
    """The first spans with room for a caption."""
    least_ns = (window.end_ns - window.start_ns) / 20
    return np.flatnonzero(window.clip(end) - window.clip(start) > least_ns)[:MOST_CAPTIONS]


def write_caption(axes: Axes, y: int, window: Window, caption: Caption) -> None:
    """All its words if they fit, or else only its stage."""
    left = max(caption.start_ns, window.start_ns)
    right = min(caption.end_ns, window.end_ns)
    room = int(LETTERS_ACROSS * (right - left) / (window.end_ns - window.start_ns))
    words = text(caption.words, max(room, 24))
    first_word = caption.words.partition(" ")[0]
    if len(words) > room and first_word in vocabulary.STAGES:
        words = first_word
    if 0 < len(words) <= room:
        ink = style.ink_on(caption.colour)
        axes.text((left + right) / 2, y, words, ha="center", va="center", size=8, color=ink)
