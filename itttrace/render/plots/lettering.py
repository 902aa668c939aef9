"""Names as they are drawn: in letters that the fonts have, and short enough to fit."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

import matplotlib
import pandas as pd
from matplotlib import font_manager
from rich.cells import cell_len

from itttrace import units
from itttrace.names import fitted, printable

NAME_WIDTH = 44
SHAPE_WIDTH = 26
PATH_PART = re.compile(r"[^./]+[./]*|[./]+")


def text(name: str, width: int = NAME_WIDTH) -> str:
    return fitted(_drawable(printable(name)), width)


def texts(names: Sequence[str], width: int = NAME_WIDTH) -> list[str]:
    """Names that are drawn together. A long one first loses the parts that most others have too.

    So "__module.model.layers.3.mlp.up_proj/ov_ext::linear/MatMul" keeps "layers.3.mlp.up_proj".
    """
    paths = [PATH_PART.findall(name) for name in names]
    uses = Counter(part for path in paths for part in set(path))
    return [text(_without_common_parts(path, uses, width), width) for path in paths]


def layer_names(layers: pd.DataFrame, width: int = NAME_WIDTH) -> list[str]:
    """With their models, if they have several, and their devices if one ran on several."""
    named = layers["layer"]
    if "device" in layers and layers.duplicated(["model", "layer"]).any():
        named = named + " on " + layers["device"]
    if layers["model"].nunique() == 1:
        return texts(list(named), width)
    names = texts(list(named), width - 8)
    return [
        f"{text(model, 16)}: {name}" for model, name in zip(layers["model"], names, strict=True)
    ]


def type_name(kind: str) -> str:
    return text(kind or "unknown", 28)


def subject(models: Sequence[str]) -> str:
    """What a title says that the plot is of."""
    if len(models) == 1:
        return text(models[0], 36)
    return units.plural(len(models), "model")


def distinct(names: Sequence[str]) -> list[str]:
    """Short names for a legend or an axis. They are numbered if shortening makes two alike."""
    short = [text(name, SHAPE_WIDTH) for name in names]
    if len(set(short)) == len(short):
        return short
    return [f"{text(name, SHAPE_WIDTH - 4)} ({number})" for number, name in enumerate(names, 1)]


def _drawable(name: str) -> str:
    """What no font here has is spelled out, not left a box. An SVG is drawn by its viewer."""
    if name.isascii() or matplotlib.rcParams["savefig.format"] == "svg":
        return name
    fonts = [
        font_manager.get_font(font_manager.findfont(font_manager.FontProperties(family=[family])))
        for family in matplotlib.rcParams["font.family"]
    ]
    letters = []
    for letter in name:
        is_known = any(font.get_char_index(ord(letter)) for font in fonts)
        letters.append(letter if is_known else ascii(letter)[1:-1])
    return "".join(letters)


def _without_common_parts(path: list[str], uses: Counter[str], width: int) -> str:
    """The commonest go first, and of those the farthest from the part that tells the most."""
    rarest = min(range(len(path)), key=lambda place: uses[path[place]], default=0)
    spare = [
        place
        for place, part in enumerate(path)
        if place != rarest and uses[part] > 1 and not any(map(str.isdigit, part))
    ]
    spare.sort(key=lambda place: (-uses[path[place]], -abs(place - rarest)))
    kept = list(path)
    for place in spare:
        if cell_len(_joined(kept)) > width:
            kept[place] = "…"
    return _joined(kept)


def _joined(parts: list[str]) -> str:
    return re.sub("…+", "…", "".join(parts))
