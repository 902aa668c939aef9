"""Lines up the layers of two compilations of a network, which may have fused it differently.

Layers that share an original operation join one group. What is left is paired by its place in the
order of execution, and then conversions without a counterpart are charged to the group that they
feed.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from itttrace.comparing.networks import Network, is_numbered
from itttrace.comparing.sides import Sides

QUANTIZING = re.compile(r"quant|/fq_", re.IGNORECASE)
CONVERSION = re.compile("reorder|convert$|quantize", re.IGNORECASE)
SCALING = re.compile("eltwise|subgraph|reduce|math", re.IGNORECASE)
SAME_NETWORK = 0.5  # of the layers in step; any two networks have some that look alike

BY_OPERATIONS = "operations"
BY_POSITION = "position"
UNMATCHED = ""


@dataclass(frozen=True, eq=False)
class Group:
    match: str  # how its first layers were found to belong together


@dataclass
class Members:
    """What one side has in a group."""

    layers: list[str] = field(default_factory=list)
    conversions: list[str] = field(default_factory=list)  # charged to it, for want of a counterpart

    @property
    def names(self) -> list[str]:
        return [*self.layers, *self.conversions]


@dataclass(frozen=True)
class Alignment:
    """Every layer of either side is in one group."""

    groups: list[Group]
    members: Sides[list[Members]]  # for each group


class _Grouping:
    """The groups of one side's layers, as they grow."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.group_of: dict[str, Group] = {}
        self.members: dict[Group, Members] = defaultdict(Members)

    def ungrouped(self) -> list[str]:
        return [name for name in self.network.layers if name not in self.group_of]

    def groups_of(self, names: Iterable[str]) -> list[Group]:
        return [self.group_of[name] for name in names if name in self.group_of]

    def add(self, names: Iterable[str], group: Group) -> None:
        for name in names:
            if self.group_of.get(name) is not group:
                self.group_of[name] = group
                self.members[group].layers.append(name)

    def attach(self, conversion: str, neighbours: Iterable[str]) -> None:
        """To the first of the neighbours that has a group, if any has."""
        near = self.groups_of(neighbours)
        if near and conversion not in self.group_of:
            self.group_of[conversion] = near[0]
            self.members[near[0]].conversions.append(conversion)


def align(networks: Sides[Network]) -> Alignment:
    sides = networks.map(_Grouping)
    _join_by_operations(sides)
    _pair_by_position(sides)
    for side in sides:
        _attach_conversions(side)
        for name in side.ungrouped():
            side.add([name], Group(UNMATCHED))
    groups = list(dict.fromkeys(group for side in sides for group in side.group_of.values()))
    members = sides.map(lambda side: [side.members[group] for group in groups])
    return Alignment(groups, members)


def _join_by_operations(sides: Sides[_Grouping]) -> None:
    trusted = _trusted_numbers(sides.map(lambda side: side.network.numbered))
    holders = sides.map(lambda side: _holders(side.network, trusted))
    for operation, layers in holders.base.items():
        if operation in holders.new:
            _join(sides, Sides(layers, holders.new[operation]), BY_OPERATIONS)


def _trusted_numbers(numbered: Sides[set[str]]) -> set[str]:
    """Numbered names hold if one graph has all of the other's, as when both come from a file."""
    fewer, more = sorted(numbered, key=len)
    return fewer if fewer <= more else set()


def _holders(network: Network, trusted: set[str]) -> dict[str, list[str]]:
    """The layers that hold each operation whose name means the same in both runs."""
    holders = defaultdict(list)
    for layer, operations in network.operations.items():
        for name in sorted(operations):
            if name in trusted or not is_numbered(name):
                original = name.removesuffix("_quant")  # as ONNX Runtime renames its products
                holders[original].append(layer)
    return holders


def _pair_by_position(sides: Sides[_Grouping]) -> None:
    with_shapes = all(side.network.has_shapes for side in sides)
    looks = sides.map(lambda side: [_look(side, name, with_shapes) for name in side.network.layers])
    for places in _equal_places(looks):
        layer = sides.base.network.layers[places.base]
        counterpart = sides.new.network.layers[places.new]
        if layer not in sides.base.group_of:
            _join(sides, Sides([layer], [counterpart]), BY_POSITION)


def _look(side: _Grouping, name: str, with_shapes: bool) -> Hashable:
    """What a layer's counterpart must have too."""
    if name in side.group_of:
        return side.group_of[name]
    layer = side.network.nodes[name]
    if with_shapes:
        return layer.type, layer.output_shapes
    return layer.type


def _equal_places(looks: Sides[list[Hashable]]) -> Iterator[Sides[int]]:
    # The usual case, and the matcher is quadratic in layers that look alike.
    if looks.base == looks.new:
        yield from (Sides(place, place) for place in range(len(looks.base)))
        return
    matcher = SequenceMatcher(None, looks.base, looks.new, autojunk=False)
    if matcher.ratio() < SAME_NETWORK:
        return
    for block in matcher.get_matching_blocks():
        yield from (Sides(block.a + step, block.b + step) for step in range(block.size))


def _join(sides: Sides[_Grouping], layers: Sides[list[str]], match: str) -> None:
    """Make one group of these layers, and of any groups that they are in already."""
    met = sides.map_with(layers, _Grouping.groups_of)
    group, *absorbed = list(dict.fromkeys(met.base + met.new)) or [Group(match)]
    for side, names in zip(sides, layers, strict=True):
        side.add(names, group)
        for other in absorbed:
            side.add(side.members[other].layers, group)


def _attach_conversions(side: _Grouping) -> None:
    """Each goes to a group that it feeds, or else to one that feeds it."""
    nodes = side.network.nodes
    readers = defaultdict(list)
    for name, node in nodes.items():
        for source in node.inputs:
            readers[source].append(name)

    conversions = _conversions(side.network, side.ungrouped())
    for name in reversed(conversions):  # so that a chain of them follows its last
        side.attach(name, readers[name])
    for name in conversions:
        side.attach(name, nodes[name].inputs)


def _conversions(network: Network, layers: list[str]) -> list[str]:
    is_quantized = any(QUANTIZING.search(op) for own in network.operations.values() for op in own)

    def converts(name: str) -> bool:
        kind = network.nodes[name].type
        if CONVERSION.search(kind):
            return True
        if not is_quantized or not SCALING.search(kind):
            return False
        # Dynamic quantization works out its scales in plain arithmetic, which no author named.
        return all(is_numbered(op) or QUANTIZING.search(op) for op in network.operations[name])

    return list(filter(converts, layers))
