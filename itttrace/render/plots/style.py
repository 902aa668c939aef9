"""The look that all plots share: the page, its lettering and its legends."""

from __future__ import annotations

import logging
import re
import textwrap
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import matplotlib
import matplotlib.style
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.patches import Patch
from rich.cells import cell_len

from itttrace.names import printable, shorten
from itttrace.render import palette
from itttrace.render.old_summary import headline
from itttrace.trace import Trace

WIDTH = 11.0  # inches
MARGIN = 0.2
ROW = 0.25  # of a chart with a row for each name
INK, MUTED, FAINT = "#222222", "#666666", "#e6e6e6"
SERIES = (palette.BLUE, palette.ORANGE, palette.GREEN, palette.PINK, palette.SKY, palette.WINE, palette.INDIGO)
FONT = "DejaVu Sans"  # comes with matplotlib, and has no CJK
CJK_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Source Han Sans SC", "WenQuanYi Zen Hei", "Droid Sans Fallback"),
    *("Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "PingFang SC", "Arial Unicode MS"),
)
SETTINGS = {
    "text.parse_math": False,
    "font.size": 9,
    "text.color": INK,
    "axes.labelcolor": MUTED,
    "axes.edgecolor": "#bbbbbb",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "grid.color": FAINT,
    "hatch.color": "#bbbbbb",
    "xtick.color": "#bbbbbb",
    "ytick.color": "#bbbbbb",
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "legend.handlelength": 1.1,
    "legend.columnspacing": 1.5,
    "legend.handletextpad": 0.5,
    "savefig.dpi": 150,
    "svg.fonttype": "none",  # names can be searched for and copied
    "svg.hashsalt": "itttrace",
}


@contextmanager
def applied(form: str) -> Iterator[None]:
    """Our settings alone: a matplotlibrc of the user's could send the names through TeX."""
    installed = font_manager.fontManager.get_font_names()
    fonts = [FONT, *(name for name in CJK_FONTS if name in installed), "sans-serif"]
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)  # a fallback font may have no bold
    settings = {**SETTINGS, "font.family": fonts, "savefig.format": form}
    with matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # in an SVG, which the viewer's fonts will draw
        yield


def page(trace: Trace, title: str, height: float, notes: Iterable[str] = (), subtitle: str | None = None) -> Figure:
    """A figure with `height` inches for its axes, between the title and the notes."""
    lines = [line for note in notes for line in textwrap.wrap(text(note, 600), 165)]
    head, foot = 0.68, 0.08 + 0.16 * len(lines)
    total, left = head + height + foot, MARGIN / WIDTH
    engine = ConstrainedLayoutEngine(rect=(left / 2, foot / total, 1 - left * 1.5, height / total))
    figure = Figure((WIDTH, total), layout=engine)
    figure.text(left, 1 - 0.32 / total, text(title, 100), size=13, weight="bold")
    figure.text(left, 1 - 0.54 / total, text(subtitle or headline(trace), 150), color=MUTED)
    for number, line in enumerate(reversed(lines)):
        figure.text(left, (0.1 + 0.16 * number) / total, line, size=8, color=MUTED)
    return figure


def text(name: str, width: int = 44) -> str:
    """A name as it is drawn, at most `width` letters wide. What no font here has is spelled out, not left a box."""
    name = printable(name)
    if not name.isascii() and matplotlib.rcParams["savefig.format"] != "svg":
        families = (font_manager.FontProperties(family=[family]) for family in matplotlib.rcParams["font.family"])
        fonts = [font_manager.get_font(font_manager.findfont(family)) for family in families]
        name = "".join(c if any(font.get_char_index(ord(c)) for font in fonts) else ascii(c)[1:-1] for c in name)
    cuts = (shorten(name, length) for length in range(width, 1, -1))
    return next((cut for cut in cuts if cell_len(cut) <= width), "…")


def texts(names: Sequence[str], width: int = 44) -> list[str]:
    """Names that are drawn together. A long one first loses the parts that it shares with most of the others.

    So "__module.model.layers.3.mlp.up_proj/ov_ext::linear/MatMul" keeps "layers.3.mlp.up_proj".
    """
    paths = [re.findall(r"[^./]+[./]*|[./]+", name) for name in names]
    shared = Counter(part for path in paths for part in set(path))
    drawn = []
    for path in paths:
        rarest = min(range(len(path)), key=lambda at: shared[path[at]], default=0)
        common = [at for at, part in enumerate(path) if shared[part] > 1 and not any(map(str.isdigit, part))]
        for at in sorted(common, key=lambda at: (-shared[path[at]], -abs(at - rarest))):
            if cell_len(re.sub("…+", "…", "".join(path))) > width and at != rarest:
                path[at] = "…"
        drawn.append(text(re.sub("…+", "…", "".join(path)), width))
    return drawn


def ink_on(colour: str) -> str:
    red, green, blue = to_rgb(colour)
    return INK if 0.299 * red + 0.587 * green + 0.114 * blue > 0.55 else "white"


def rows(axes: Axes, names: Sequence[str], size: float = 9) -> None:
    """A row for each name, the first at the top, at y = 0, 1, ..."""
    axes.set_yticks(range(len(names)), names, size=size)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")


def beside(axes: Axes, columns: Mapping[str, Sequence[str]], widths: Sequence[int] = ()) -> None:
    """A table to the right of the rows: the cells under each heading. `widths`, in letters, line up several tables."""
    edge, at = 0.0, axes.get_yaxis_transform()
    for (heading, cells), width in zip(columns.items(), widths or [0] * len(columns), strict=True):
        edge += 10 + 5.4 * (width or max(map(len, (heading, *cells))))  # points
        axes.annotate(heading, (1, 1), (edge, 2), "axes fraction", "offset points", ha="right", color=MUTED)
        for row, cell in enumerate(cells):
            axes.annotate(cell, (1, row), (edge, 0), at, "offset points", ha="right", va="center")


def legend(axes: Axes, entries: Mapping[str, str | Artist], above: bool = False, room: int = 125) -> None:
    """Each entry is a colour or an artist. The legend lies outside the axes, so that it hides nothing.

    Above them, it is at most `room` letters wide.
    """
    if not entries:
        return
    handles = [Patch(facecolor=entry) if isinstance(entry, str) else entry for entry in entries.values()]
    labels = [f" {label}" if label.startswith("_") else label for label in entries]  # or matplotlib leaves it out
    if above:
        across = [n for n in range(1, len(labels) + 1) if sum(sorted(cell_len(s) + 6 for s in labels)[-n:]) < room]
        axes.legend(handles, labels, loc="lower left", bbox_to_anchor=(0, 1), ncols=max(across), borderpad=0)
    else:
        axes.legend(handles, labels, loc="upper left", bbox_to_anchor=(1.01, 1), borderaxespad=0)
