"""Plots. Each kind is a module with `draw(trace, ...) -> Figure`, whose keyword arguments are its options."""

from __future__ import annotations

import importlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from itttrace.errors import Error
from itttrace.render.files import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from itttrace.trace import Trace

KINDS = {
    "timeline": "stages and your own tasks, by thread",
    "inference": "the layers of one call",
    "layers": "the top layers, with their spread",
    "types": "time by layer type",
    "latency": "each inference over time, and the distribution",
    "roofline": "each layer's rate against its arithmetic intensity",
    "scaling": "time, operations and memory against input size",
    "memory": "resident memory under the stages",
    "power": "watts under the stages",
    "compare": "what changed since the result given by --base",
}
FORMATS = ("png", "svg", "pdf")


def file_format(path: Path) -> str:
    if (form := path.suffix[1:].lower()) not in FORMATS:
        raise Error(f"cannot tell the format from the name {path}: end it in .png, .svg or .pdf")
    return form


def options(kind: str) -> list[str]:
    return list(inspect.signature(_drawing(kind)).parameters)[1:]


def write(kind: str, trace: Trace, path: Path, **chosen: Any) -> None:
    from itttrace.render.plots import style

    form = file_format(path)
    with style.applied(form):
        figure = _drawing(kind)(trace, **chosen)
        with replacing(path) as draft, draft.open("wb") as file:
            # Without a date, the same result gives the same file.
            figure.savefig(file, metadata={"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(form))


def _drawing(kind: str) -> Callable[..., Figure]:
    draw: Callable[..., Figure] = importlib.import_module(f"{__name__}.{kind}").draw
    return draw
