"""The flame graph as flame.js reads it."""

from __future__ import annotations

from typing import NamedTuple, TypedDict

from itttrace.render.html.grids import LONGEST_LABEL, text
from itttrace.views.report.flame import Flame, Frame


class FrameData(NamedTuple):
    function: str
    module: str
    depth: int
    start_ns: int
    width_ns: int


class FlameData(TypedDict):
    frames: list[FrameData]
    notes: list[str]
    measure: str


def flame_data(flame: Flame) -> FlameData:
    frames = [_frame(frame) for frame in flame.frames]
    return FlameData(frames=frames, notes=flame.notes, measure=flame.measure)


def _frame(frame: Frame) -> FrameData:
    function = text(frame.function, LONGEST_LABEL)
    return FrameData(function, text(frame.module), frame.depth, frame.start_ns, frame.width_ns)
