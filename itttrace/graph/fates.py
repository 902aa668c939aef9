"""What compilation made of each operation.

OpenVINO lists the original operations of each layer, but its transformations drop names: a
convolution's once batch normalisation is folded into it, a MatMul's once it has its bias, most of a
layer norm's. Those are recovered from where they lie between operations whose layers are known.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field

from itttrace.graph import Graph, Op
from itttrace.graph.formulas import MOVES, PRODUCTS, RECURRENT
from itttrace.graph.neighbours import Neighbours
from itttrace.graph.weights import roles
from itttrace.trace.facts import RuntimeLayer
from itttrace.vocabulary import NOT_LAYERS

# Types of layer, as the CPU and GPU plugins spell them.
ONE_PRODUCT = re.compile("(?i)convolution|fully_?connected|matmul|gemm|einsum|rnn|lstm|gru")
MANY_PRODUCTS = re.compile("(?i)subgraph|attention|sdpa|mha|mlp|qkv")
# One layer for a whole pattern of operations.
PATTERN = re.compile("(?i)mvn|rms|rope|norm|softmax|attention|sdpa|mha|mlp|shuffle|depth|reduce")
ELEMENTWISE = re.compile("(?i)eltwise|subgraph|activation|quantize|math")
COPYING = re.compile(
    "(?i)reorder|convert|reshape|transpose|permute|concat|split|slice|crop|gather|broadcast|tile"
    "|pad|shape_?of|memory|range"
)

# Types of operation.
VIEWS = ("Reshape", "Squeeze", "Unsqueeze", "Convert", "ConvertLike", "Identity")
COMPOUND = ("ScaledDotProductAttention", "Einsum", *RECURRENT)  # may become several products


@dataclass
class Fates:
    # More than one for an operation that was broken up.
    layers: dict[Op, list[str]] = field(default_factory=dict)
    # Of every layer that is not constant, in the graph's order.
    members: dict[str, list[Op]] = field(default_factory=dict)
    folded: set[Op] = field(default_factory=set)
    removed: set[Op] = field(default_factory=set)
    # Placed by us, not by OpenVINO's lists.
    recovered: set[Op] = field(default_factory=set)

    def of(self, op: Op) -> str:
        if op in self.layers:
            return "executed" if op is self._chief(self.layers[op][0]) else "fused"
        if op in self.folded:
            return "folded"
        if op in self.removed:
            return "removed"
        return "unknown"

    def _chief(self, layer: str) -> Op:
        """A product comes first, then what computes, then what gave the layer its name."""

        def rank(op: Op) -> tuple[bool, ...]:
            return op.type not in PRODUCTS, op.type in MOVES, op.name != layer

        return min(self.members[layer], key=rank)


def constant_layers(runtime: Mapping[str, RuntimeLayer]) -> set[str]:
    """Constants, and the layers that prepare them once, at compilation."""
    found = {name for name, layer in runtime.items() if layer.type in ("Const", "Constant")}
    for name, layer in runtime.items():
        varies = layer.type.startswith(("Memory", "Random"))
        if layer.inputs and found.issuperset(layer.inputs) and not varies:
            found.add(name)
    return found


def fates(graph: Graph, runtime: Mapping[str, RuntimeLayer]) -> Fates:
    return _Matching(graph, runtime).match()


class _Matching:
    def __init__(self, graph: Graph, runtime: Mapping[str, RuntimeLayer]) -> None:
        self.graph = graph
        self.runtime = runtime
        self.roles = roles(graph)
        constant = constant_layers(runtime)
        self.found = Fates(members={name: [] for name in runtime if name not in constant})
        self.named: set[str] = set()  # layers that list an operation
        self.taken: set[str] = set()  # layers that have their product
        self.near = Neighbours(runtime, self.roles, self.found.layers, self.named, constant)

    def match(self) -> Fates:
        """From the surest evidence to the weakest: each step builds on those before it."""
        self._place_listed()
        self._place_products()
        self._remove_duplicates()
        self._place_others()
        for op in self.graph.ops:
            for layer in self.found.layers.get(op, ()):
                self.found.members[layer].append(op)
        return self.found

    def _place_listed(self) -> None:
        listing = defaultdict(list)
        for name in self.found.members:
            for original in dict.fromkeys((name, *self.runtime[name].fused)):
                listing[original].append(name)
        for op in self.graph.ops:
            layers = self._layers_that_list(op, listing)
            if layers:
                self._place_among(op, layers)
            elif op in self.roles.constant:
                self.found.folded.add(op)

    def _layers_that_list(self, op: Op, listing: Mapping[str, list[str]]) -> list[str]:
        if op.type == "Constant":
            return []
        layers = listing.get(op.name, [])
        if not layers and len(op.outputs) > 1:
            # The layer that gives one output of several is named "operation.port".
            layers = listing.get(f"{op.name}.0", [])
        is_port = op.type in ("Parameter", "Result")
        return [name for name in layers if (self.runtime[name].type in NOT_LAYERS) == is_port]

    def _place_among(self, op: Op, layers: list[str]) -> None:
        """A product is in each that can do one. Anything else is in the last that computes."""
        self.named.update(layers)
        if op.type in PRODUCTS:
            able = self._of_kind(layers, ONE_PRODUCT, MANY_PRODUCTS)
            if able:
                self.found.layers[op] = able
                self.taken.update(able)
                return
        computing = [name for name in layers if not self._is(name, COPYING)]
        self.found.layers[op] = (computing or layers)[-1:]

    def _place_products(self) -> None:
        """From the end backwards, so that a product finds the one after it already placed."""
        for op in reversed(self.graph.ops):
            if op.type == "GroupNormalization":
                self._place_group_normalization(op)
            elif op.type in PRODUCTS and op not in self.found.folded:
                self._place_product(op)

    def _place_group_normalization(self, op: Op) -> None:
        """Its name goes to the scaling that follows the normalisation."""
        before_scaling = self.near.nameless_before(self.found.layers.get(op, []))
        self._recover(op, self._of_kind(before_scaling, PATTERN)[:1])

    def _place_product(self, op: Op) -> None:
        """It takes the nearest layer after it that can do a product and has none."""
        listed = self.found.layers.get(op, [])
        settled = [name for name in listed if name in self.taken or not self.runtime[name].type]
        if settled and op.type not in COMPOUND:
            return
        after = listed or self.near.after(op, past_products=False)
        nearby = list(dict.fromkeys([*after, *self.near.nameless_before(after)]))
        free = [name for name in self._of_kind(nearby, ONE_PRODUCT) if name not in self.taken]
        if free and op.type not in COMPOUND:
            free = [self._fed_like(op, free)]
        if not free and not listed and op.type in ("MatMul", *COMPOUND):
            free = self._of_kind(nearby, MANY_PRODUCTS)[:1]
        if free:
            self._recover(op, settled + free)
            self.taken.update(free)

    def _fed_like(self, op: Op, layers: list[str]) -> str:
        """The first whose data comes from where the operation's does, or else the first."""
        before = self.near.before(op)
        for name in layers:
            if self.near.feeding(name, ports=1).intersection(before):
                return name
        return layers[0]

    def _remove_duplicates(self) -> None:
        """Of operations that do the same to the same inputs, the compiler keeps one."""
        originals = _originals(self.graph)
        layers_of_equals = defaultdict(set)
        for op, layers in self.found.layers.items():
            layers_of_equals[originals[op]].update(layers)
        removed = self.found.removed
        for op in self._lost(self.graph.operations):
            kept = layers_of_equals[originals[op]]
            if kept and any(kept & self.near.feeding(name) for name in self.near.after(op)):
                removed.add(op)
        # What led only to a duplicate went with it.
        for op in self._lost(reversed(self.graph.operations)):
            if op in self.roles.shaping or removed.issuperset(op.readers):
                removed.add(op)

    def _place_others(self) -> None:
        # All homes are found before any is given, so that no guess rests on another.
        others = [op for op in self._lost(self.graph.operations) if op.type not in PRODUCTS]
        homes = {op: self._home(op) for op in others}
        for op, home in homes.items():
            if home is not None:
                self._recover(op, [home])
            elif op.type in VIEWS:
                self.found.removed.add(op)

    def _home(self, op: Op) -> str | None:
        """The layer of an operation that is no product, if its neighbours give that away."""
        before = self.near.before(op)
        after = [name for name in self.near.after(op) if self.runtime[name].type != "MemoryOutput"]
        for name in after:
            if name in before:  # the layer is on both sides of it
                return name
        only_reader = after[0] if len(after) == 1 else None
        if only_reader is not None and self._is(only_reader, PATTERN):
            return only_reader
        if op.type in VIEWS:
            return None
        renamed = self._renamed(op, before, after)
        if renamed is not None:
            return renamed
        if op.type not in MOVES and len(before) == 1 and self._is(before[0], ONE_PRODUCT):
            return before[0]
        if only_reader is not None and self._is(only_reader, ELEMENTWISE, ONE_PRODUCT):
            return only_reader
        return None

    def _renamed(self, op: Op, before: list[str], after: list[str]) -> str | None:
        """A nameless layer of a fitting type, in the operation's place."""
        between = [
            name
            for name in self.near.nameless_before(after)
            if self.near.feeding(name).intersection(before)
        ]
        fitting = [name for name in between if self.runtime[name].type.startswith(op.type)]
        if op.type not in MOVES:
            fitting += self._of_kind(between, ELEMENTWISE)
        return fitting[0] if fitting else None

    def _recover(self, op: Op, layers: list[str]) -> None:
        if layers:
            self.found.layers[op] = layers
            self.found.recovered.add(op)

    def _lost(self, ops: Iterable[Op]) -> list[Op]:
        found = self.found
        unplaced = [op for op in ops if op not in found.layers]
        return [op for op in unplaced if op not in found.folded and op not in found.removed]

    def _is(self, name: str, *kinds: re.Pattern[str]) -> bool:
        return any(kind.search(self.runtime[name].type) for kind in kinds)

    def _of_kind(self, layers: Iterable[str], *kinds: re.Pattern[str]) -> list[str]:
        return [name for name in layers if self._is(name, *kinds)]


def _originals(graph: Graph) -> dict[Op, Op]:
    """For each operation, the first that does the same to the same inputs."""
    constant = roles(graph).constant
    first: dict[Hashable, Op] = {}
    originals: dict[Op, Op] = {}
    for op in graph.ops:
        if op.type in ("Parameter", "ReadValue"):
            originals[op] = op
            continue
        signature: list[Hashable] = [op.type, repr(op.attributes)]
        for tensor in op.inputs:
            if tensor.op in constant:
                signature.append((tensor.shape, tensor.op.attributes.get("data")))
            else:
                signature.append((originals[tensor.op], tensor.port))
        originals[op] = first.setdefault(tuple(signature), op)
    return originals
