"""Which span lies inside which, from their times alone: VTune and Chrome record nothing else."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from itttrace.trace import Trace
from itttrace.trace.spans import Ints, Mask, Spans

ROOT = -1  # the parent of a span that has none; as an index, it picks an entry appended for it


@dataclass(frozen=True)
class Nesting:
    """A column for each span of a chunk."""

    depth: Ints
    number: Ints  # counts the spans of all chunks
    parent: Ints  # the number of the enclosing span, or ROOT
    parent_label: Ints  # its label, or ROOT


def parents(start: Ints, end: Ints, can_enclose: Mask | None = None) -> Ints:
    """For spans in start order, the index of the innermost one around each, or ROOT.

    A span's parent is the nearest one before it that ends no earlier. If a candidate ends too
    early, so does all that lies between it and its own candidate, which is tried next. So the
    steps double.
    """
    reach = end if can_enclose is None else np.where(can_enclose, end, -1)
    needed = np.maximum(end, start + 1)
    earlier_reach = np.maximum.accumulate(np.append(-1, reach))[:-1]
    parent = np.where(needed > earlier_reach, ROOT, np.arange(len(end)) - 1)

    reach = np.append(reach, np.iinfo(np.int64).max)  # the root encloses everything
    searching = np.flatnonzero(reach[parent] < needed)
    while len(searching):
        candidate = parent[searching]
        can_skip = needed[candidate] <= needed[searching]
        parent[searching] = np.where(can_skip, parent[candidate], candidate - 1)
        searching = searching[reach[parent[searching]] < needed[searching]]
    return parent


def nested(trace: Trace, wanted: Mask | None = None) -> Iterator[tuple[Spans, Nesting]]:
    """Each chunk with its nesting. A span of a kind that does not nest stands alone, at depth 0."""
    label_nests = trace.select(lambda label: label.kind.nests)
    held: Spans | None = None  # the spans of earlier chunks that are still open
    held_numbers = np.empty(0, np.int64)
    count = 0
    for spans in trace.spans(wanted):
        if held is None or held.thread != spans.thread:
            held = spans[:0]
            held_numbers = held_numbers[:0]
        both = held.then(spans)
        numbers = np.append(held_numbers, count + np.arange(len(spans)))
        nests = label_nests[both.label]
        parent = np.where(nests, parents(both.start, both.end, nests), ROOT)

        new = slice(len(held), None)
        nesting = Nesting(
            depth=_depths(parent)[new],
            number=numbers[new],
            parent=np.append(numbers, ROOT)[parent[new]],
            parent_label=np.append(both.label, ROOT)[parent[new]],
        )
        yield spans, nesting

        still_open = nests & (both.end > both.start[-1])
        held = both[still_open]
        held_numbers = numbers[still_open]
        count += len(spans)


def _depths(parent: Ints) -> Ints:
    """Each round doubles the distance to the ancestor that is looked at."""
    depth = np.append(parent != ROOT, False).astype(np.int64)
    ancestor = np.append(parent, ROOT)
    while ancestor.max() != ROOT:
        depth = depth + depth[ancestor]
        ancestor = ancestor[ancestor]
    return depth[:-1]
