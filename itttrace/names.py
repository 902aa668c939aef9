"""Names are text: whatever a layer is called, it must not act on a terminal, page or sheet."""

from __future__ import annotations

import re
import sys

# Compiled when first used, since `itttrace run` imports this module before the launch.
CONTROLS = "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"


def printable(name: str) -> str:
    """The name with control characters and direction overrides spelled out."""
    if name.isprintable():
        return name
    return re.sub(CONTROLS, lambda found: ascii(found[0])[1:-1], name)


def shorten(name: str, width: int) -> str:
    """Cut the middle out, and keep more of the end: that is where layer names differ."""
    if len(name) <= width:
        return name
    head = (width - 1) // 3
    tail = width - 1 - head
    return f"{name[:head]}…{name[-tail:]}"


def fitted(name: str, width: int) -> str:
    """Shortened to that many cells of a terminal, of which a CJK character takes two."""
    from rich.cells import cell_len  # not at the top: `itttrace run` imports this module

    for length in range(width, 1, -1):
        short = shorten(name, length)
        if cell_len(short) <= width:
            return short
    return name if cell_len(name) <= width else "…"


def for_shell(word: str) -> str:
    """For a command that the reader may paste. cmd knows no single quotes."""
    if sys.platform == "win32":
        return word if re.fullmatch(r"[\w.:=/\\-]+", word) else '"' + word.replace('"', '""') + '"'
    import shlex

    return shlex.quote(word)


def for_spreadsheet(name: str) -> str:
    name = printable(name)
    is_formula = name.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{name}" if is_formula else name


def for_markdown(name: str) -> str:
    # An underscore inside a word is not emphasis, and is too common in names to escape.
    return re.sub(r"[\\`*\[\]<>|$~&@]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(name))
