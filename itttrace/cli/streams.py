"""The standard streams, whose reader may go away at any time."""

from __future__ import annotations

import os
import sys

from itttrace.names import printable

TYPE_CHECKING = False  # `typing` costs every `itttrace run` several milliseconds
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import TextIO


def warn(notices: Iterable[str]) -> None:
    for notice in notices:
        print(f"itttrace: {printable(notice)}", file=sys.stderr, flush=True)


def abandon(stream: TextIO) -> None:
    """For a stream that has failed: Python would flush it again at exit, and change the status."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
