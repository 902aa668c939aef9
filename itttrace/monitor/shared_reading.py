"""A costly reading that serves several sensors."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class SharedReading(Generic[T]):
    """A sample asks each sensor once, so it is taken anew when one of them asks again."""

    def __init__(self, take: Callable[[], T]) -> None:
        self._take = take
        self._latest: T | None = None
        self._served: set[Hashable] = set()

    def serve(self, asker: Hashable) -> T:
        if self._latest is None or asker in self._served:
            self._latest = None  # if it fails, the others must not get the old one
            self._served.clear()
            self._latest = self._take()
        self._served.add(asker)
        return self._latest
