"""Notices when coroutines interleave their `ittapi.task`s, which then get each other's times.

ITT's end of a task names only the domain, so no collector can tell that it is out of order.
"""

from __future__ import annotations

from _thread import get_ident
from types import ModuleType
from typing import Any

from ittapi import NestedTask
from ittapi.native import Domain, StringHandle

from . import journal
from .tasks import Arguments, attach, followed, replace

MOST_OPEN = 1000  # a program may begin tasks, and end them by other means

_open: dict[tuple[int, str], list[int]] = {}  # by thread and domain: ids, the innermost last
_noticed = False


def annotate(_: ModuleType) -> None:
    replace(NestedTask, "begin", followed, _begun)
    replace(NestedTask, "end", followed, _ended)


def _begun(arguments: Arguments, _: None, start_ns: int) -> None:
    if _noticed:
        return
    task = arguments[0]
    stack = _open.setdefault(_lane(task), [])
    stack.append(id(task))
    del stack[:-MOST_OPEN]


def _ended(arguments: Arguments, _: None, start_ns: int) -> None:
    global _noticed
    if _noticed:
        return
    task = arguments[0]
    lane = _lane(task)
    stack = _open.get(lane)
    if not stack:
        return
    innermost = stack.pop()
    if innermost != id(task) and id(task) in stack:
        _noticed = True
        attach()
        journal.write("interleaved", task=_text(task, "_name", StringHandle))
    if not stack:
        del _open[lane]


def _lane(task: Any) -> tuple[int, str]:
    return get_ident(), _text(task, "_domain", Domain)


def _text(task: Any, attribute: str, kind: type) -> str:
    value = object.__getattribute__(task, "__dict__").get(attribute)
    return str(value) if type(value) is kind else ""
