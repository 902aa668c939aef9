"""Which cause a stall is put down to, once everything about it has been measured."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from itttrace import units
from itttrace.analysis.samples.python import FunctionTime
from itttrace.analysis.stalls.evidence import Cause
from itttrace.analysis.stalls.gil import MOST_OF_IT, Holder
from itttrace.analysis.stalls.rests import PauseEffect
from itttrace.analysis.stalls.spans import LEAST_EXCESS_NS

SENTENCES = {
    Cause.COMPILE: "Reading or compiling a model took {}",
    Cause.GC: "Python's garbage collection took {}",
    Cause.CALLBACK: "Its callback took {}",
    Cause.QUEUE: "Waiting behind the model's other calls and their callbacks took {}",
    Cause.PAGE_FAULTS: "Page faults took about {}",
    Cause.GIL: "Waiting for the GIL took {}",
    Cause.CPU_WAIT: "Waiting for a core took {}",
}


@dataclass(frozen=True)
class Clues:
    typical_ns: int
    excess_ns: int
    extra_ns: dict[Cause, int]  # what each took, beyond what it takes in like calls or gaps
    function: FunctionTime | None = None  # the one that the thread was in for longest
    holder: Holder | None = None  # of the GIL
    new_shape: str = ""
    pause: PauseEffect | None = None  # on the other calls that, like this one, follow a pause


@dataclass(frozen=True)
class Verdict:
    cause: Cause
    evidence: str  # a sentence
    function: FunctionTime | None = None


def is_only_starved(excess_ns: int, waiting_ns: int) -> bool:
    """Whether it would have been no stall, had there been a free core."""
    return waiting_ns >= MOST_OF_IT * excess_ns and excess_ns - waiting_ns < LEAST_EXCESS_NS


def verdict(clues: Clues) -> Verdict:
    return next(_supported(clues), None) or _unknown(clues)


def _supported(clues: Clues) -> Iterator[Verdict]:
    """The most telling first: a function is also on the stack while it waits or collects garbage.

    A crowded machine stretches any work, so it is blamed only if little other excess is left.
    """
    extra_ns = clues.extra_ns
    most_ns = MOST_OF_IT * clues.excess_ns
    # The kernel's other counts leave out the waits for a core.
    rest_ns = clues.excess_ns - extra_ns[Cause.CPU_WAIT]
    most_of_rest_ns = MOST_OF_IT * max(rest_ns, LEAST_EXCESS_NS)

    if is_only_starved(clues.excess_ns, extra_ns[Cause.CPU_WAIT]):
        yield _measured(Cause.CPU_WAIT, clues)
    for cause in (Cause.COMPILE, Cause.QUEUE):
        if extra_ns[cause] >= most_ns:
            yield _measured(cause, clues)
    for cause in (Cause.GC, Cause.CALLBACK):
        if extra_ns[cause] >= most_ns:
            yield _measured(cause, clues, clues.function)
    if extra_ns[Cause.GIL] >= most_of_rest_ns:
        yield _held(clues)
    if clues.new_shape and extra_ns[Cause.PYTHON] < most_ns:
        sentence = f"It was the first call with {clues.new_shape}; later ones were quicker."
        yield Verdict(Cause.NEW_SHAPE, sentence)
    if extra_ns[Cause.PAGE_FAULTS] >= most_of_rest_ns:
        yield _measured(Cause.PAGE_FAULTS, clues, clues.function)
    if clues.function and extra_ns[Cause.PYTHON] >= most_ns:
        sentence = f"{clues.function.label} took {_more(Cause.PYTHON, clues)}."
        yield Verdict(Cause.PYTHON, sentence, clues.function)
    if clues.pause and clues.pause.after_ns - clues.pause.other_ns >= most_of_rest_ns:
        yield _rested(clues.pause)
    if extra_ns[Cause.CPU_WAIT] >= most_ns and rest_ns < clues.typical_ns:
        yield _measured(Cause.CPU_WAIT, clues)


def _measured(cause: Cause, clues: Clues, function: FunctionTime | None = None) -> Verdict:
    sentence = SENTENCES[cause].format(_more(cause, clues))
    if function is None or function.total_ns < MOST_OF_IT * clues.excess_ns:
        return Verdict(cause, f"{sentence}.")
    return Verdict(cause, f"{sentence}, in {function.label}.", function)


def _held(clues: Clues) -> Verdict:
    holder = clues.holder
    if holder is None:
        return _measured(Cause.GIL, clues)
    sentence = SENTENCES[Cause.GIL].format(_more(Cause.GIL, clues))
    sentence += f", while {holder.title} ran {holder.function.label}."
    return Verdict(Cause.GIL, sentence, holder.function)


def _rested(pause: PauseEffect) -> Verdict:
    after = units.duration(pause.after_ns)
    others = units.duration(pause.other_ns)
    sentence = f"It followed a pause; other calls that did took {after}, and the rest {others}."
    return Verdict(Cause.AFTER_PAUSE, sentence)


def _unknown(clues: Clues) -> Verdict:
    if clues.extra_ns[Cause.CPU_WAIT] < MOST_OF_IT * clues.excess_ns:
        return Verdict(Cause.UNKNOWN, "Nothing that was recorded accounts for most of the excess.")
    waiting = SENTENCES[Cause.CPU_WAIT].format(_more(Cause.CPU_WAIT, clues))
    return Verdict(Cause.UNKNOWN, f"{waiting}, but it would have been a stall without that.")


def _more(cause: Cause, clues: Clues) -> str:
    return f"{units.duration(min(clues.extra_ns[cause], clues.excess_ns))} more than usual"
