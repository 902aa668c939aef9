"""The layers near an operation or a layer, given the operations that have been placed so far."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass

from itttrace.graph import Op
from itttrace.graph.formulas import PRODUCTS
from itttrace.graph.weights import Roles
from itttrace.trace.facts import RuntimeLayer


@dataclass(frozen=True)
class Neighbours:
    """A layer is named if it lists an operation of the model, and nameless otherwise."""

    runtime: Mapping[str, RuntimeLayer]
    roles: Roles
    placed: Mapping[Op, list[str]]  # the layers of each operation, which the matching adds to
    named: Container[str]
    constant: Container[str]

    def after(self, op: Op, past_products: bool = True) -> list[str]:
        """The layers of the nearest placed operations that read this one's data."""
        return self._nearest(op, lambda one: one.readers, past_products)

    def before(self, op: Op) -> list[str]:
        """The layers of the nearest placed operations whose data this one reads."""
        return self._nearest(op, lambda one: one.sources, past_products=True)

    def _nearest(self, start: Op, step: Callable[[Op], list[Op]], past_products: bool) -> list[str]:
        layers: list[str] = []
        queue = [start]
        seen = {start}
        for op in queue:
            for other in step(op):
                if other in seen or other in self.roles.shaping or other in self.roles.constant:
                    continue
                seen.add(other)
                if other in self.placed:
                    layers += self.placed[other]
                elif past_products or other.type not in PRODUCTS:
                    queue.append(other)
        return list(dict.fromkeys(layers))

    def nameless_before(self, layers: Iterable[str]) -> list[str]:
        """The nameless layers that lead to these, nearest first."""
        queue = list(layers)
        given = len(queue)
        for name in queue:
            for source in self.runtime[name].inputs:
                if source in self.named or source in self.constant:
                    continue
                if source in self.runtime and source not in queue:
                    queue.append(source)
        return queue[given:]

    def feeding(self, name: str, ports: int | None = None) -> set[str]:
        """The layers that feed this one's first `ports`, directly or through nameless layers."""
        direct = [source for source in self.runtime[name].inputs[:ports] if source in self.runtime]
        nameless = [source for source in direct if source not in self.named]
        nameless += self.nameless_before(nameless)
        found = set(direct)
        for between in nameless:
            found.update(self.runtime[between].inputs)
        return found
