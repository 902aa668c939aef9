"""Percentiles for many keys at once, of values that arrive in chunks."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from itttrace.trace.spans import Ints

VALUE_BITS = 41  # 36 minutes of nanoseconds; the key takes the other 22 bits
MOST_VALUES = 1 << 26  # exact up to here, in 512 MB; beyond, of a uniform sample


class Quantiles:
    def __init__(self, expected: int, most: int = MOST_VALUES) -> None:
        self.most, self.count, self.kept_share = most, 0, 1.0
        self.packed = np.empty(min(expected, most), np.int64)  # key and value in one number: a single sort does it all
        self.random = np.random.default_rng(0)

    def add(self, key: Ints, value: Ints) -> None:
        packed = key << VALUE_BITS | np.minimum(value, (1 << VALUE_BITS) - 1)
        if self.kept_share < 1:
            packed = packed[self.random.random(len(packed)) < self.kept_share]
        while self.count + len(packed) > self.most:
            kept = self.packed[: self.count][self.random.integers(0, 2, self.count, np.bool_)]
            self.count, self.kept_share = len(kept), self.kept_share / 2
            self.packed[: self.count] = kept
            packed = packed[self.random.integers(0, 2, len(packed), np.bool_)]
        if self.count + len(packed) > len(self.packed):
            self.packed = np.resize(self.packed, min(2 * (self.count + len(packed)), self.most))
        self.packed[self.count : self.count + len(packed)] = packed
        self.count += len(packed)

    def at(self, keys: int, *shares: float) -> list[NDArray[np.float64]]:
        """For each share, a figure for each key, interpolated as NumPy does. NaN for a key without values."""
        packed = self.packed[: self.count]
        packed.sort()
        edges = np.searchsorted(packed, np.arange(keys + 1) << VALUE_BITS)
        filled = np.flatnonzero(np.diff(edges))
        found = [np.full(keys, np.nan) for _ in shares]
        for figures, share in zip(found, shares, strict=True):
            place = edges[filled] + share * (np.diff(edges)[filled] - 1)
            low, high = (
                packed[index.astype(np.int64)] - (filled << VALUE_BITS) for index in (np.floor(place), np.ceil(place))
            )
            figures[filled] = low + (high - low) * (place % 1)
        return found
