"""The callstacks report: a hotspot's row, then each of its stacks.

A stack lists the callers, nearest first, and has its time on the first of them.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd

from itttrace.trace.samples import Profile
from itttrace.trace.spans import Ints

ROUNDING_NS = 500_000  # of each row: a report in text gives milliseconds


class _Function(NamedTuple):
    name: str
    module: str


class _Stack(NamedTuple):
    callers: list[_Function]
    figures: Ints  # one for each measure


@dataclass
class _Hotspot:
    function: _Function
    figures: Ints
    stacks: list[_Stack] = field(default_factory=list)


def samples(profile: Profile, table: pd.DataFrame, measures: list[str]) -> pd.DataFrame:
    """Add the stacks to the profile, and give a row for each."""
    rounding = ROUNDING_NS if "cpu_ns" in measures else 0
    rows = []
    for hotspot in _hotspots(table, measures):
        for stack in _balanced(hotspot, rounding):
            frame = -1
            for function in [*reversed(stack.callers), hotspot.function]:
                frame = profile.add(function.name, function.module, frame)
            rows.append([frame, *stack.figures])
    return pd.DataFrame(rows, columns=["frame", *measures]).assign(task="", thread="")


def _hotspots(table: pd.DataFrame, measures: list[str]) -> list[_Hotspot]:
    after_gap = table["gap"].shift(fill_value=True)
    table = table.assign(begins_stack=after_gap | table[measures].any(axis=1))
    table = table[~table["gap"]]
    rows = zip(
        map(_Function, table["function"] + table["stack"], table["module"]),
        table[measures].to_numpy("int64"),
        table["function"] != "",
        table["begins_stack"],
        strict=True,
    )
    hotspots: list[_Hotspot] = []
    for function, figures, is_hotspot, begins_stack in rows:
        if is_hotspot:
            hotspots.append(_Hotspot(function, figures))
        elif hotspots:
            stacks = hotspots[-1].stacks
            if begins_stack or not stacks:
                stacks.append(_Stack([], figures))
            stacks[-1].callers.append(function)
    return hotspots


def _balanced(hotspot: _Hotspot, rounding: int) -> list[_Stack]:
    """Its stacks, and one more that makes them add up to the time that VTune gives the function."""
    stacks = list(hotspot.stacks)
    slack = rounding * (len(stacks) + 1)
    rest = hotspot.figures - sum(stack.figures for stack in stacks)
    # The first measure decides, which is the time where there is one.
    while rest[0] < -slack:  # these stacks belong to a hotspot whose own row was damaged
        rest = rest + stacks.pop().figures
    if stacks and rest[0] <= slack:  # the first stack takes the rounding error
        return [*stacks, _Stack(stacks[0].callers, rest)]
    return [*stacks, _Stack(callers=[], figures=rest)]
