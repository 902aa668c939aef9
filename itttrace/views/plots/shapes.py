"""Input shapes in few enough letters for a legend or an axis."""

from __future__ import annotations

from collections.abc import Sequence

from itttrace.analysis import Analysis
from itttrace.analysis.calls.shapes import elements


def brief_shapes(analysis: Analysis, shapes: Sequence[str]) -> dict[str, str]:
    """For each value of `shape`, smallest first, only the inputs that tell it from the others."""
    known = analysis.shapes
    varying = [
        name for name in known[shapes[0]] if len({known[shape].get(name) for shape in shapes}) > 1
    ]
    brief = {}
    for shape in sorted(shapes, key=lambda shape: elements(known[shape])):
        sizes = ["×".join(map(str, known[shape].get(name, ()))) for name in varying]
        brief[shape] = " ".join(dict.fromkeys(sizes))
    return brief
