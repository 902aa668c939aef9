"""Loops with set times, and the findings that they raise."""

import numpy as np
from built import Built
from retiming import remove_interference

import itttrace
from itttrace.trace import Series
from support import traced

US = 1_000
MS = 1_000_000
MB = 1_000_000
ON_CPU = {"device": "CPU", "execution_devices": ("CPU",)}


class Loop(Built):
    """One thing after another. A layer's type is its name, capitalised."""

    now = 0

    def infer(self, model="net", outside=10 * US, gap=US, engine=1, shapes=None, **layers):
        """A call with those times in layers, and the gap that follows it."""
        start = self.now
        self.now += outside // 2
        for name, duration in layers.items():
            self.layer(name, self.now, self.now + duration, name.capitalize())
            self.now += duration
        self.now += outside // 2
        self.call(model, start, self.now, engine, shapes=shapes)
        self.now += gap

    def repeat(self, count, **call):
        for _ in range(count):
            self.infer(**call)
        return self

    def compile(self, model, duration, **facts):
        self.model(model, **facts)
        self.task("compile", model, self.now, self.now + duration)
        self.now += duration + US


def raised(result):
    table = result.table("findings")
    assert table["at_stake_ns"].dropna().is_monotonic_decreasing
    assert table[["evidence", "advice"]].map(lambda text: text.endswith(".")).all(axis=None)
    return {row.rule: row for row in table.itertuples()}


def undisturbed(directory, *program):
    traced(directory, *program)
    remove_interference(directory / "result")
    return itttrace.load(directory / "result")


def sampled(name, unit, end_ns, first, last, pid=None):
    """A counter that changes evenly over the run."""
    times = np.linspace(0, end_ns, 100).astype(np.int64)
    return Series(name, unit, times, np.linspace(first, last, len(times)), pid)
