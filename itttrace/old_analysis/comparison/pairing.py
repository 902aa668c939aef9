"""Which model of one run is which of the other, and which of their calls can be set side by side."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from itttrace import units
from itttrace.old_analysis.comparison.alignment import GENERATED
from itttrace.old_analysis.layers import timings
from itttrace.old_analysis.models import by_label, models
from itttrace.old_analysis.steady import has_inferences, steady_calls
from itttrace.trace import Trace

RELATED = 0.3  # the likeness from which two models pair up whatever their names
NEEDED = ["model", "phase", "shape", "new_shape", "start_ns", "duration_ns"]
Traits = frozenset[Hashable]


@dataclass(frozen=True)
class Calls:
    """The steady calls of a pair of models in one phase. `kind` is a number for a call's shape on both sides."""

    model: str
    new_model: str
    phase: str
    base: pd.DataFrame
    new: pd.DataFrame
    covered_ns: tuple[int, int]  # the time in those calls on each side, with their warm-ups
    same_shapes: bool = True
    notice: str = ""


def pair_models(base: Trace, new: Trace) -> tuple[dict[str, str], list[str]]:
    """The label in `new` for those in `base`, and notices. Names count for little: every ONNX model has the same."""
    ours, theirs = _traits(base), _traits(new)
    ran, runs = _used(base), _used(new)
    names, new_names = by_label(base), by_label(new)

    @cache
    def likeness(one: Traits, other: Traits) -> float:
        return round(len(one & other) / max(min(len(one), len(other)), 1), 2)

    candidates = []
    for place, (label, traits) in enumerate(ours.items()):
        for new_place, (other, new_traits) in enumerate(theirs.items()):
            alike, same_name = likeness(traits, new_traits), names[label].name == new_names[other].name
            if alike >= RELATED or same_name:
                same_use = (label in ran) == (other in runs)
                merit = same_use, same_name and alike >= RELATED, alike, traits == new_traits, -abs(place - new_place)
                candidates.append((merit, label, other))
    pairs: dict[str, str] = {}
    taken: set[str] = set()
    for _, label, other in sorted(candidates, key=lambda candidate: candidate[0], reverse=True):
        if label not in pairs and other not in taken:
            pairs[label] = other
            taken.add(other)

    left, new_left = sorted(ran - pairs.keys()), sorted(runs - taken)
    notices = []
    if len(left) == len(new_left) == 1:
        pairs[left[0]] = new_left[0]
        notices.append(f"{left[0]} is set beside {new_left[0]} because neither has another counterpart.")
    else:
        for side, labels in (("BASE", left), ("NEW", new_left)):
            listed = ", ".join(labels[:5]) + ", …" * (len(labels) > 5)
            notices += [f"Only in {side}, and so not compared: {listed}."] * bool(labels)
    return {label: pairs[label] for label in ours if label in pairs}, notices


def pair_calls(base: Trace, new: Trace, pairs: dict[str, str]) -> Iterator[Calls]:
    if not has_inferences(base) or not has_inferences(new):
        return
    ours, theirs = (dict(list(steady_calls(trace)[NEEDED].groupby("model"))) for trace in (base, new))
    for label, other in pairs.items():
        if label not in ours or other not in theirs:
            continue
        before, after = ours[label], theirs[other]
        phases = [phase for phase in before["phase"].unique() if (after["phase"] == phase).any()]
        if not phases:  # as when only one side went through `generate`
            yield _by_shape(label, other, "", before, after)
        for phase in phases:
            yield _by_shape(label, other, phase, before[before["phase"] == phase], after[after["phase"] == phase])


def _by_shape(label: str, other: str, phase: str, before: pd.DataFrame, after: pd.DataFrame) -> Calls:
    kinds: dict[str, int] = {}

    def numbered(calls: pd.DataFrame) -> pd.DataFrame:
        codes, shapes = pd.factorize(calls["shape"])
        return calls.assign(
            kind=np.array([kinds.setdefault(_dimensions(shape), len(kinds)) for shape in shapes])[codes]
        )

    before, after = numbered(before), numbered(after)
    shared = np.intersect1d(before["kind"], after["kind"])
    if not len(shared):
        one, two = (calls["shape"].value_counts().index[0] for calls in (before, after))
        notice = (
            f"{label} ran with {one} in BASE and {two} in NEW, and with no shape in both: this is not like for like."
            if one and two
            else f"The input shapes of {label} were recorded on one side only, and are taken to be the same."
        )
        before, after = before.assign(kind=0), after.assign(kind=0)
        return Calls(label, other, phase, before, after, _times(before, after), not (one and two), notice)
    kept = [calls[calls["kind"].isin(shared)] for calls in (before, after)]
    notice = ""
    if len(kept[0]) + len(kept[1]) < len(before) + len(after):
        notice = (
            f"{label} is compared on the {units.plural(len(shared), 'input shape')} that both runs have: "
            f"{len(kept[0]):,} of {len(before):,} steady calls in BASE, and {len(kept[1]):,} of {len(after):,} in NEW."
        )
    # The first call with a shape is a warm-up, unless a side has no other.
    repeated = np.intersect1d(before["kind"][~before["new_shape"]], after["kind"][~after["new_shape"]])
    before, after = (calls[~(calls["new_shape"] & calls["kind"].isin(repeated))] for calls in kept)
    return Calls(label, other, phase, before, after, _times(*kept), notice=notice)


def _times(before: pd.DataFrame, after: pd.DataFrame) -> tuple[int, int]:
    return before["duration_ns"].sum(), after["duration_ns"].sum()


def _dimensions(shape: str) -> str:
    """Without the names and order of the inputs, which differ from one export of a model to the next."""
    return "".join(sorted(re.findall(r"\[[\d,]*\](?=,|$)", shape)))


def _used(trace: Trace) -> set[str]:
    table = models(trace)
    return {*table["model"][table["inferences"] > 0], *timings(trace)["model"]}


def _traits(trace: Trace) -> dict[str, Traits]:
    """The names that a model's author gave, or else the types and shapes of its layers."""
    timed = timings(trace).groupby("model")["layer"].agg(list)
    found: dict[str, Traits] = {}
    distinct: dict[Traits, Traits] = {}
    for label, model in by_label(trace).items():
        layers = [layer for layer in model.runtime.values() if layer.type != "Const"]
        names = {*timed.get(label, ()), *(name for layer in layers for name in layer.fused)}
        kinds = Counter((layer.type, layer.output_shapes) for layer in layers)
        traits = frozenset(
            [
                *(name for name in names if not GENERATED.search(name)),
                *((kind, number) for kind, count in kinds.items() for number in range(count)),
            ]
        )
        found[label] = distinct.setdefault(traits, traits)  # one object, which is quick to look up
    return found
