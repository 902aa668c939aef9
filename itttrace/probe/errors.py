"""Keeps the program's exceptions the program's.

None is swallowed, and none shows the probe in its traceback.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from types import TracebackType

FOLDER = os.path.dirname(__file__)


def from_signal(error: BaseException) -> bool:
    """Whether a signal handler raised it. Only a handler is handed the frame above its own."""
    entries = list(_entries(error))
    for interrupted, entry in zip(entries, entries[1:]):  # noqa: B905, RUF007
        for value in entry.tb_frame.f_locals.values():
            arguments = value if type(value) is tuple else (value,)
            if any(given is interrupted.tb_frame for given in arguments):
                return True
    return False


def pass_on(error: Exception) -> None:
    """Call this wherever an exception is swallowed: a timeout's handler may raise in our code."""
    if from_signal(error):
        raise error


def hide_frames(error: BaseException) -> None:
    """Take our frames out of the traceback of an exception that the caller will re-raise."""
    traceback = None
    for entry in reversed(list(_entries(error))):
        if os.path.dirname(entry.tb_frame.f_code.co_filename) != FOLDER:
            entry.tb_next = traceback
            traceback = entry
    error.__traceback__ = traceback
    if sys.version_info < (3, 11) and traceback:
        import ctypes

        references = [ctypes.py_object(part) for part in (type(error), error, traceback)]
        for reference in references:
            ctypes.pythonapi.Py_IncRef(reference)
        ctypes.pythonapi.PyErr_SetExcInfo(*references)


def _entries(error: BaseException) -> Iterator[TracebackType]:
    entry = error.__traceback__
    while entry:
        yield entry
        entry = entry.tb_next
