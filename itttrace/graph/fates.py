"""What compilation made of each operation.

OpenVINO lists the original operations of each layer, but its transformations drop names: a convolution's once batch
normalisation is folded into it, a MatMul's once it has its bias, most of a layer norm's. Those are recovered from
where they lie between operations whose layers are known.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from itttrace.graph import Graph, Op
from itttrace.graph.formulas import MOVES, PRODUCTS, RECURRENT
from itttrace.graph.weights import roles
from itttrace.trace.facts import RuntimeLayer
from itttrace.vocabulary import NOT_LAYERS

# Types of layer, as the CPU and GPU plugins spell them.
ONE_PRODUCT = re.compile("convolution|fully_?connected|matmul|gemm|einsum|rnn|lstm|gru", re.IGNORECASE)
MANY_PRODUCTS = re.compile("subgraph|attention|sdpa|mha|mlp|qkv", re.IGNORECASE)
PATTERN = re.compile("mvn|rms|rope|norm|softmax|attention|sdpa|mha|mlp|shuffle|depth|reduce", re.IGNORECASE)
ELEMENTWISE = re.compile("eltwise|subgraph|activation|quantize|math", re.IGNORECASE)
COPYING = re.compile(
    "reorder|convert|reshape|transpose|permute|concat|split|slice|crop|gather|broadcast|tile|pad|shape_?of|memory|range",
    re.IGNORECASE,
)
VIEWS = ("Reshape", "Squeeze", "Unsqueeze", "Convert", "ConvertLike", "Identity")
COMPOUND = ("ScaledDotProductAttention", "Einsum", *RECURRENT)  # may be broken up into several products


@dataclass
class Fates:
    layers: dict[Op, list[str]] = field(default_factory=dict)  # more than one for an operation that was broken up
    members: dict[str, list[Op]] = field(default_factory=dict)  # of every layer that is not constant, in graph order
    folded: set[Op] = field(default_factory=set)
    removed: set[Op] = field(default_factory=set)
    recovered: set[Op] = field(default_factory=set)  # by us, not from OpenVINO's lists

    def of(self, op: Op) -> str:
        if op not in self.layers:
            return "folded" if op in self.folded else "removed" if op in self.removed else "unknown"
        layer = self.layers[op][0]
        chief = min(
            self.members[layer], key=lambda one: (one.type not in PRODUCTS, one.type in MOVES, one.name != layer)
        )
        return "executed" if op is chief else "fused"


def constant_layers(runtime: Mapping[str, RuntimeLayer]) -> set[str]:
    """Constants, and the layers that prepare them once."""
    found = {name for name, layer in runtime.items() if layer.type in ("Const", "Constant")}
    for name, layer in runtime.items():
        if layer.inputs and found.issuperset(layer.inputs) and not layer.type.startswith(("Memory", "Random")):
            found.add(name)
    return found


def fates(graph: Graph, runtime: Mapping[str, RuntimeLayer]) -> Fates:
    matching = _Matching(graph, runtime)
    matching.place_listed()
    matching.place_products()
    matching.drop_duplicates()
    matching.place_others()
    found = matching.found
    for op in graph.ops:
        for layer in found.layers.get(op, ()):
            found.members[layer].append(op)
    return found


class _Matching:
    def __init__(self, graph: Graph, runtime: Mapping[str, RuntimeLayer]) -> None:
        self.graph, self.runtime, self.roles = graph, runtime, roles(graph)
        constant = constant_layers(runtime)
        self.found = Fates(members={name: [] for name in runtime if name not in constant})
        self.named: set[str] = set()  # layers that list an operation
        self.taken: set[str] = set()  # layers that have their product

    def place_listed(self) -> None:
        listing = defaultdict(list)
        for name in self.found.members:
            for original in dict.fromkeys((name, *self.runtime[name].fused)):
                listing[original].append(name)
        for op in self.graph.ops:
            # The layer that gives one output of several is named "operation.port".
            layers = listing.get(op.name) or (listing.get(f"{op.name}.0", []) if len(op.outputs) > 1 else [])
            layers = [name for name in layers if self._is_port(name) == (op.type in ("Parameter", "Result"))]
            if layers and op.type != "Constant":
                fitting = [
                    name for name in layers if op.type in PRODUCTS and self._is(name, ONE_PRODUCT, MANY_PRODUCTS)
                ]
                computing = [name for name in layers if not self._is(name, COPYING)]
                self.found.layers[op] = fitting or (computing or layers)[-1:]
                self.named.update(layers)
                self.taken.update(fitting)
            elif op in self.roles.constant:
                self.found.folded.add(op)

    def place_products(self) -> None:
        """From the end backwards, each takes the nearest layer after it that can do a product and has none."""
        for op in reversed(self.graph.ops):
            listed = self.found.layers.get(op, [])
            if op.type == "GroupNormalization":  # its name goes to the scaling that follows the normalisation
                self._place(op, [name for name in self._nameless_before(listed) if self._is(name, PATTERN)][:1])
            if op.type not in PRODUCTS or op in self.found.folded:
                continue
            settled = [name for name in listed if name in self.taken or not self.runtime[name].type]
            if settled and op.type not in COMPOUND:
                continue
            after = listed or self._after(op, products_block=True)
            near = [*after, *self._nameless_before(after)]
            free = [name for name in dict.fromkeys(near) if self._is(name, ONE_PRODUCT) and name not in self.taken]
            if op.type not in COMPOUND:
                before = set(self._before(op))
                free = sorted(free, key=lambda name: before.isdisjoint(self._feeding(name, ports=1)))[:1]
            if not free and not listed and op.type in ("MatMul", *COMPOUND):
                free = [name for name in near if self._is(name, MANY_PRODUCTS)][:1]
            if free:
                self._place(op, settled + free)
                self.taken.update(free)

    def drop_duplicates(self) -> None:
        """Of operations that do the same to the same inputs, the compiler keeps one."""
        first: dict[object, Op] = {}
        kinds: dict[Op, Op] = {}
        for op in self.graph.ops:
            sources = tuple(
                (tensor.shape, tensor.op.attributes.get("data"))
                if tensor.op in self.roles.constant
                else (kinds[tensor.op], tensor.op.outputs.index(tensor))
                for tensor in op.inputs
            )
            unique = op.type in ("Parameter", "ReadValue")
            kinds[op] = op if unique else first.setdefault((op.type, repr(op.attributes), sources), op)
        kept = defaultdict(set)
        for op, layers in self.found.layers.items():
            kept[kinds[op]].update(layers)
        for op in filter(self._is_lost, self.graph.operations):
            if kept[kinds[op]] and any(kept[kinds[op]] & self._feeding(name) for name in self._after(op)):
                self.found.removed.add(op)
        # What led only to a duplicate went with it.
        for op in reversed(self.graph.operations):
            if self._is_lost(op) and (op in self.roles.shaping or self.found.removed.issuperset(op.readers)):
                self.found.removed.add(op)

    def place_others(self) -> None:
        homes = {op: self._home(op) for op in self.graph.operations if self._is_lost(op) and op.type not in PRODUCTS}
        for op, home in homes.items():
            self._place(op, home)
            if not home and op.type in VIEWS:
                self.found.removed.add(op)

    def _home(self, op: Op) -> list[str]:
        before = self._before(op)
        after = [name for name in self._after(op) if self.runtime[name].type != "MemoryOutput"]
        if around := [name for name in after if name in before]:
            return around[:1]
        if len(after) == 1 and self._is(after[0], PATTERN):
            return after
        if op.type in VIEWS:
            return []
        between = [name for name in self._nameless_before(after) if not self._feeding(name).isdisjoint(before)]
        if renamed := [name for name in between if self.runtime[name].type.startswith(op.type)]:
            return renamed[:1]
        computing = [name for name in after if self._is(name, ELEMENTWISE, ONE_PRODUCT, PATTERN)]
        if op.type in MOVES:
            return computing if len(after) == 1 else []
        if renamed := [name for name in between if self._is(name, ELEMENTWISE)]:
            return renamed[:1]
        if len(before) == 1 and self._is(before[0], ONE_PRODUCT):
            return before
        return computing if len(after) == 1 else []

    def _place(self, op: Op, layers: list[str]) -> None:
        if layers:
            self.found.layers[op] = layers
            self.found.recovered.add(op)

    def _is(self, name: str, *kinds: re.Pattern[str]) -> bool:
        return any(kind.search(self.runtime[name].type) for kind in kinds)

    def _is_port(self, name: str) -> bool:
        return self.runtime[name].type in NOT_LAYERS

    def _is_lost(self, op: Op) -> bool:
        return op not in self.found.layers and op not in self.found.folded and op not in self.found.removed

    def _after(self, op: Op, products_block: bool = False) -> list[str]:
        """The layers of the nearest operations that read this one's data and whose layers are known."""
        return self._nearest(op, forwards=True, products_block=products_block)

    def _before(self, op: Op) -> list[str]:
        return self._nearest(op, forwards=False, products_block=False)

    def _nearest(self, start: Op, forwards: bool, products_block: bool) -> list[str]:
        layers: list[str] = []
        queue, seen = [start], {start}
        for op in queue:
            for other in op.readers if forwards else [tensor.op for tensor in op.inputs]:
                if other in seen or other in self.roles.shaping or other in self.roles.constant:
                    continue
                seen.add(other)
                if other in self.found.layers:
                    layers += self.found.layers[other]
                elif not (products_block and other.type in PRODUCTS):
                    queue.append(other)
        return list(dict.fromkeys(layers))

    def _nameless_before(self, layers: Iterable[str]) -> list[str]:
        """The layers that list no operation and lead to these, nearest first."""
        queue = list(layers)
        start = len(queue)
        for name in queue:
            queue += [
                source
                for source in dict.fromkeys(self.runtime[name].inputs)
                if source in self.found.members and source not in self.named and source not in queue
            ]
        return queue[start:]

    def _feeding(self, name: str, ports: int | None = None) -> set[str]:
        """The layers whose data reaches this one's first `ports` inputs, directly or through nameless layers."""
        direct = [source for source in self.runtime[name].inputs[:ports] if source in self.runtime]
        nameless = [source for source in direct if source not in self.named]
        nameless += self._nameless_before(nameless)
        return {*direct, *(source for other in nameless for source in self.runtime[other].inputs)}
