"""Keeps the program's exceptions the program's.

None is swallowed, and none shows the probe in its traceback.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import sys
from types import FrameType, FunctionType, MethodType, TracebackType

from . import passive

PROBE = __name__.partition(".")[0]
# The packages whose Python code the probe runs, if only to import them.
CALLED = {PROBE, "builtins", "openvino", "ittapi", "pathlib", "xml", "ctypes", "re"}
CALLED |= {"importlib", "_frozen_importlib", "_frozen_importlib_external", "zipimport"}
SOURCE_LINE_STARTS = ("Exception from ", "Check '")
LONGEST_DESCRIPTION = 500

# The program's own kinds of exception may override these.
_traceback = vars(BaseException)["__traceback__"].__get__
_arguments = vars(BaseException)["args"].__get__

# Until then, a bare `raise` takes the traceback from the thread and not from the exception.
THREAD_KEEPS_TRACEBACK = sys.version_info < (3, 11)
if THREAD_KEEPS_TRACEBACK:
    from ctypes import py_object, pythonapi


def pass_on(error: Exception) -> None:
    """Call this wherever an exception is swallowed, to raise it again unless it is ours.

    The probe calls no code of the program's, so any such frame is that of a signal's handler.
    Another thread can raise in ours too, with no frame: that is a timeout or a class of its own.
    """
    if passive.is_a(error, TimeoutError) or passive.package(type(error)) not in CALLED:
        raise error
    if any(_package(entry.tb_frame) not in CALLED for entry in _entries(error)):
        raise error


def from_signal(error: BaseException) -> bool:
    """Whether a signal's handler raised it, and not the call that it comes out of."""
    frames = [entry.tb_frame for entry in _entries(error)]
    return any(_is_handler(frame) for frame in frames[1:])


def hide_frames(error: BaseException) -> None:
    """Take our frames out of the traceback of an exception that the caller will re-raise."""
    traceback = None
    for entry in reversed(_entries(error)):
        if _package(entry.tb_frame) != PROBE:
            entry.tb_next = traceback
            traceback = entry
    BaseException.with_traceback(error, traceback)
    if THREAD_KEEPS_TRACEBACK:
        references = [py_object(part) for part in (type(error), error, traceback)]
        for reference in references:
            pythonapi.Py_IncRef(reference)
        pythonapi.PyErr_SetExcInfo(*references)


def describe(error: Exception) -> str:
    """OpenVINO's messages begin with the source lines that they passed, and end with the cause."""
    message = "\n".join(passive.text(argument) or "" for argument in _arguments(error))
    lines = [line for line in message.splitlines() if line.strip() and not _is_source_line(line)]
    return f"{passive.class_name(type(error))}: {' '.join(lines)}"[:LONGEST_DESCRIPTION]


def _is_source_line(line: str) -> bool:
    """Such as "Exception from src/inference/src/cpp/core.cpp:109:"."""
    line_number = line[:-1].rpartition(":")[2]
    return line.startswith(SOURCE_LINE_STARTS) and line.endswith(":") and line_number.isdigit()


def _is_handler(frame: FrameType) -> bool:
    for number in range(1, _signal.NSIG):
        handler = _signal.getsignal(number)
        if type(handler) is MethodType:
            handler = handler.__func__
        if type(handler) is FunctionType and handler.__code__ is frame.f_code:
            return True
    # It may be wrapped, or replaced by now. But only a handler is handed the frame above its own.
    if frame.f_code.co_name == "<module>" or frame.f_back is None:
        return False
    for value in frame.f_locals.values():
        arguments = value if type(value) is tuple else (value,)
        if any(given is frame.f_back for given in arguments):
            return True
    return False


def _package(frame: FrameType) -> str:
    module = passive.text(dict.get(frame.f_globals, "__name__")) or ""
    return module.partition(".")[0]


def _entries(error: BaseException) -> list[TracebackType]:
    entries = []
    entry = _traceback(error)
    while entry:
        entries.append(entry)
        entry = entry.tb_next
    return entries
