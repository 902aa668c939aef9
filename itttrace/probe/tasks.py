"""ITT tasks around a library's functions, such that the program cannot tell that they are there."""

from __future__ import annotations

import functools
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ittapi.native import Domain, StringHandle, task_begin, task_end

from . import journal
from .errors import from_signal, hide_frames, pass_on

Arguments = tuple[Any, ...]
Keywords = dict[str, Any]

DOMAIN = Domain("itttrace")
OWN = StringHandle("own")
SOURCE_LINE = re.compile(r"(Exception from|Check '.*' failed at) \S+:\d+:$")

_working = threading.local()
_faults: set[str] = set()
_attached = False


class Task:
    """What to record around a call. Its name ends in the id of a site, which a fact explains."""

    arguments: Arguments | None = None  # to call with, in place of the program's
    followed = True  # by `done`

    def __init__(self, action: str, name: str = "", **facts: Any) -> None:
        attach()
        self.site = journal.new_id()
        readable = name.encode(errors="backslashreplace").decode().replace("\0", " ")[:80]
        self.handle = StringHandle(" ".join(filter(None, (action, readable, f"#{self.site}"))))
        if facts:
            journal.write("site", site=self.site, **facts)

    def failed(self, arguments: Arguments, error: Exception) -> None:
        """Called inside the task."""
        journal.write("outcome", site=self.site, time_ns=time.monotonic_ns(), error=describe(error))

    def done(self, arguments: Arguments, result: Any) -> None:
        """Called after the task."""


def traced(
    original: Callable[..., Any], enter: Callable[[Arguments, Keywords], Task | None]
) -> Callable[..., Any]:
    """`original`, inside the task that `enter` gives for each call. This is the hot path."""

    @functools.wraps(original)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        try:
            try:
                task = enter(arguments, keywords)
            except Exception as fault:
                task = None
                report(fault)
            if task is None:
                return original(*arguments, **keywords)
            # Python delivers a signal just after a call, so Ctrl-C cannot come between `try` and
            # the begin.
            try:
                task_begin(DOMAIN, task.handle)
                result = original(*(task.arguments or arguments), **keywords)
            except Exception as error:
                if not from_signal(error):
                    guarded(task.failed, arguments, error)
                raise
            finally:
                task_end(DOMAIN)
            if task.followed:
                guarded(task.done, arguments, result)
            return result
        except BaseException as error:
            hide_frames(error)
            raise

    return wrapper


def followed(
    original: Callable[..., Any], then: Callable[[Arguments, Any, int], object]
) -> Callable[..., Any]:
    """`original`, and after it `then(arguments, result, start_ns)`, with no task."""

    @functools.wraps(original)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        try:
            start_ns = time.monotonic_ns()
            result = original(*arguments, **keywords)
            guarded(then, (*arguments, *keywords.values()), result, start_ns)
            return result
        except BaseException as error:
            hide_frames(error)
            raise

    return wrapper


@contextmanager
def own() -> Iterator[None]:
    """Our own work: counted in no stage, and a fault in it is not the program's."""
    nested = working()
    _working.now = True
    try:
        task_begin(DOMAIN, OWN)
        yield
    except Exception as fault:
        report(fault)
    finally:
        task_end(DOMAIN)
        _working.now = nested


def working() -> bool:
    return getattr(_working, "now", False)


def guarded(function: Callable[..., object], *arguments: Any) -> None:
    try:
        function(*arguments)
    except Exception as fault:
        report(fault)


def report(fault: Exception) -> None:
    pass_on(fault)
    text = describe(fault)
    if text not in _faults and len(_faults) < 10:
        _faults.add(text)
        journal.write("fault", error=text)


def describe(error: Exception) -> str:
    """OpenVINO's messages begin with the source lines that they passed, and end with the cause."""
    lines = [line for line in str(error).splitlines() if line.strip()]
    lines = [line for line in lines if not SOURCE_LINE.match(line)]
    return f"{type(error).__name__}: {' '.join(lines)}"[:500]


def attach() -> None:
    """Start the facts file, and tie the two clocks: record one moment in it and as a task."""
    global _attached
    if _attached:
        return
    _attached = True
    journal.start()
    handle = StringHandle(f"attach #{journal.token}")
    task_begin(DOMAIN, OWN)  # the first task loads the collector
    task_begin(DOMAIN, handle)
    now = time.monotonic_ns()
    task_end(DOMAIN)
    openvino = getattr(sys.modules.get("openvino"), "__version__", "")
    python = sys.version.split()[0]
    journal.write("process", pid=os.getpid(), time_ns=now, python=python, openvino=openvino)
    task_end(DOMAIN)


def _forked() -> None:
    global _attached
    _attached = False


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forked)
