"""What the probe needs of `os.path` and `json`, whose own functions the program may patch."""

from __future__ import annotations

import os
from _json import encode_basestring_ascii, make_encoder
from collections.abc import Callable
from stat import S_ISDIR, S_ISREG
from typing import Any

from .errors import pass_on


def to_json(value: Any, spell: Callable[[Any], str] = str) -> bytes:
    """`spell` is for what JSON has no form for."""
    encoder: Any = make_encoder
    # No check for cycles, no indent, unsorted, no key skipped, NaN allowed.
    encode = encoder(None, spell, encode_basestring_ascii, None, ":", ",", False, False, True)
    return "".join(encode(value, 0)).encode()


def parts(path: str) -> list[str]:
    """The names in the absolute path."""
    path = path.replace(os.sep, "/")
    if not path.startswith("/") and path[1:2] != ":":
        path = f"{os.getcwd()}/{path}".replace(os.sep, "/")
    names: list[str] = []
    for name in path.split("/"):
        if name == "..":
            del names[-1:]
        elif name not in ("", "."):
            names.append(name)
    return names


def without_suffix(path: str) -> str:
    return path.rpartition(".")[0] or path


def is_stored(path: str) -> bool:
    """Whether it is a file or a folder. A pipe cannot be read a second time."""
    mode = _mode(path)
    return S_ISREG(mode) or S_ISDIR(mode)


def make_folder(path: str) -> None:
    if not path or S_ISDIR(_mode(path)):
        return
    make_folder(path.rpartition(os.sep)[0])
    try:
        os.mkdir(path)
    except FileExistsError as error:  # another process was quicker
        pass_on(error)


def _mode(path: str) -> int:
    try:
        return os.stat(path).st_mode
    except (OSError, ValueError) as error:
        pass_on(error)
        return 0
