"""Text files as people save them: any common encoding and line end, any delimiter, either decimal mark."""

from __future__ import annotations

import codecs
import csv
import math
import re
from collections.abc import Iterable
from pathlib import Path

from itttrace.errors import Error

LIMIT = 256_000_000  # bytes
HEAD = 1 << 20  # bytes in which an input must show what it is; a program's own output often comes first
DELIMITERS = "\t;,|"

# UTF-32 comes first: its little-endian mark begins with that of UTF-16.
BOMS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
ESCAPES = re.compile(r"\\(?:\\|ud[89ab]\w\w\\ud[c-f]|(ud[89a-f]))", re.IGNORECASE)  # a backslash, a pair, or a lone one
NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d{{1,3}}(?:[{group}]\d{{2,3}})*[{group}]\d{{3}}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][-+]?\d+)?",
        re.ASCII,
    )
    for mark, group in ((".", ",' \xa0\u202f\u2019"), (",", ".' \xa0\u202f\u2019"))
}


def read_text(path: Path, limit: int = LIMIT) -> str:
    """The whole file, with every line ending in "\\n"."""
    if (size := path.stat().st_size) > limit:
        raise Error(f"{path} has {size / 1e6:,.0f} MB, over the limit of {limit / 1e6:,.0f} MB: give a shorter file")
    return decode(path.read_bytes())


def head(path: Path) -> str:
    """The start of a file, to recognise it by. Empty for a directory."""
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return decode(file.read(HEAD))


def decode(data: bytes) -> str:
    """Text from bytes that may stop in the middle of a character."""
    encoding = next((name for mark, name in BOMS.items() if data.startswith(mark)), None) or _unmarked(data)
    try:
        text = codecs.getincrementaldecoder(encoding)().decode(data)
    except UnicodeDecodeError:
        text = data.decode(encoding, "replace")
        if encoding == "utf-8" and text.replace("\ufffd", "").isascii():  # not damaged UTF-8, but none at all
            text = data.decode("cp1252", "replace")
    text = text.replace("\ufeff", "")  # not only the first: files get joined
    return re.sub("\r\r\n|\r\n?", "\n", text) if "\r" in text else text


def sound_json(content: str) -> str:
    """JSON with its lone surrogates spelled out: they are valid there, but no table or file can hold one."""
    if "\\ud" not in content and "\\uD" not in content:
        return content
    return ESCAPES.sub(lambda escape: f"\\{escape[0]}" if escape[1] else escape[0], content)


def _unmarked(data: bytes) -> str:
    """UTF-16 without a BOM shows in the zero that every ASCII character has."""
    start = data[:4096]
    even, odd = start[::2].count(0), start[1::2].count(0)
    if abs(even - odd) > len(start) / 4:
        return "utf-16-be" if even > odd else "utf-16-le"
    return "utf-8"


def delimiter(header: str) -> str:
    """The delimiter that cuts a header line into the most cells."""
    return max(DELIMITERS, key=lambda mark: len(cells(header, mark)))


def cells(line: str, mark: str) -> list[str]:
    """The cells of one line, unquoted and trimmed. A stray quote spoils this line only."""
    if '"' in line:
        try:
            return [cell.strip() for cell in next(csv.reader([line], delimiter=mark, skipinitialspace=True))]
        except csv.Error:  # a cell past the module's limit, or a NUL
            pass
    return [cell.strip() for cell in line.split(mark)]


def decimal_mark(figures: Iterable[str], default: str = ".") -> str:
    """The decimal mark of a file's figures: that of the first which reads one way only, as "1,234" does not."""
    for figure in figures:
        if "," in figure or "." in figure:
            marks = [mark for mark in ".," if number(figure, mark) is not None]
            if len(marks) == 1:
                return marks[0]
    return default


def number(text: str, decimal: str = ".") -> float | None:
    """A finite figure, with or without digit grouping; None for anything else."""
    text = text.strip().replace("−", "-")
    if not NUMBER[decimal].fullmatch(text) or re.match(rf"[-+]?0[^\deE{decimal}]", text):  # "0,250" is not grouped
        return None
    value = float(re.sub(rf"[^-+\deE{decimal}]", "", text).replace(",", "."))
    return value if math.isfinite(value) else None
