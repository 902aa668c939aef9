"""What the probe knows of an object of the program's, kept beside it and only while it lives.

An attribute would show in `vars`, and a WeakKeyDictionary would call `__hash__` and `__eq__`.
"""

from __future__ import annotations

from _weakref import ref
from functools import partial
from typing import Any

by_id: dict[int, Any] = {}
_references: dict[int, Any] = {}


def put(owner: object, tag: object) -> None:
    key = id(owner)
    # The callbacks are C functions: in one written in Python, a signal's exception would be lost.
    _references[key] = [ref(owner, partial(table.pop, key)) for table in (by_id, _references)]
    by_id[key] = tag


def of(owner: object, kind: type) -> Any:
    tag = by_id.get(id(owner))
    return tag if type(tag) is kind else None
