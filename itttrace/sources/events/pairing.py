"""Which end belongs to which begin, for the spans that are recorded as two events."""

from __future__ import annotations

import numpy as np

from itttrace.trace.spans import Ints, Mask


def pair(key: Ints, time: Ints, begins: Mask) -> Ints:
    """For each event that is a begin, the index of its end, or -1. An end closes the latest open begin of its key."""
    order = np.lexsort((~begins, time, key))
    ends = np.full(len(key), -1)
    # Nearly always, a begin is followed at once by its end.
    first, second = order[:-1], order[1:]
    adjacent = begins[first] & ~begins[second] & (key[first] == key[second])
    ends[first[adjacent]] = second[adjacent]
    paired = ends >= 0
    paired[second[adjacent]] = True
    rest = order[~paired[order]]
    rest = rest[np.isin(key[rest], key[rest[~begins[rest]]])]
    opened: dict[int, list[int]] = {}
    for index, owner, is_begin in zip(rest.tolist(), key[rest].tolist(), begins[rest].tolist(), strict=True):
        if is_begin:
            opened.setdefault(owner, []).append(index)
        elif opened.get(owner):
            ends[opened[owner].pop()] = index
    return ends
