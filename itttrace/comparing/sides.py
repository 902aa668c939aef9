"""Anything that a comparison has twice."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")
U = TypeVar("U")
V = TypeVar("V")


@dataclass(frozen=True)
class Sides(Generic[T]):
    base: T
    new: T

    def __iter__(self) -> Iterator[T]:
        yield self.base
        yield self.new

    def map(self, function: Callable[[T], U]) -> Sides[U]:
        return Sides(function(self.base), function(self.new))

    def map_with(self, other: Sides[U], function: Callable[[T, U], V]) -> Sides[V]:
        """Call the function for each side, with what `other` has on the same side."""
        return Sides(function(self.base, other.base), function(self.new, other.new))

    def items(self) -> Iterator[tuple[str, T]]:
        yield "base", self.base
        yield "new", self.new

    def columns(self, name: str) -> dict[str, T]:
        """As a table has them: base_NAME and new_NAME."""
        return {f"{side}_{name}": value for side, value in self.items()}
