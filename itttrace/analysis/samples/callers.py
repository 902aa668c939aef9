"""Which Python functions were seen to call OpenVINO, however indirectly."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

import numpy as np

from itttrace.trace.python_stacks import NO_CALLER, Origin, PythonFrame, PythonStacks

# The probe's function around each of OpenVINO's. Others of its functions run amid any code.
PROBES_WRAPPER = "wrapper"
# The sampler does not stop the program, so now and then it joins the halves of two stacks. A true
# call has at least this share of the time of its line, or of the time of the function called.
CREDIBLE_SHARE = 0.1


class Function(NamedTuple):
    name: str
    file: str

    @classmethod
    def of(cls, frame: PythonFrame) -> Function:
        return cls(frame.function, frame.file)


class _Call(NamedTuple):
    caller: Function
    line: int
    callee: Function


def bare_name(frame: PythonFrame) -> str:
    """From Python 3.11 on, a function's name comes with those of what it is defined in."""
    return frame.function.rpartition(".")[-1]


def callers_of_openvino(stacks: PythonStacks) -> set[Function]:
    frames = stacks.frames
    credible = _credible_calls(stacks)
    found: set[Function] = set()
    for frame in frames:
        if frame.origin is not Origin.PROBE or bare_name(frame) != PROBES_WRAPPER:
            continue
        while frame.caller != NO_CALLER and _call(frames, frame) in credible:
            frame = frames[frame.caller]
            found.add(Function.of(frame))
    return found


def _credible_calls(stacks: PythonStacks) -> set[_Call]:
    of_function: Counter[Function] = Counter()
    of_line: Counter[tuple[Function, int]] = Counter()
    of_call: Counter[_Call] = Counter()
    for frame, total_ns in zip(stacks.frames, _totals_ns(stacks), strict=True):
        of_function[Function.of(frame)] += total_ns
        of_line[Function.of(frame), frame.line] += total_ns
        if frame.caller != NO_CALLER:
            of_call[_call(stacks.frames, frame)] += total_ns

    credible = set()
    for call, total_ns in of_call.items():
        lesser_ns = min(of_line[call.caller, call.line], of_function[call.callee])
        if total_ns >= CREDIBLE_SHARE * lesser_ns:
            credible.add(call)
    return credible


def _totals_ns(stacks: PythonStacks) -> list[int]:
    """Of each frame, with all beneath it."""
    own_ns = np.zeros(len(stacks.frames))
    for stretches in stacks.threads.values():
        own_ns += np.bincount(stretches.frame, stretches.end - stretches.start, len(own_ns))
    totals_ns: list[int] = own_ns.astype(np.int64).tolist()
    for row in reversed(range(len(totals_ns))):
        caller = stacks.frames[row].caller
        if caller != NO_CALLER:
            totals_ns[caller] += totals_ns[row]
    return totals_ns


def _call(frames: list[PythonFrame], callee: PythonFrame) -> _Call:
    caller = frames[callee.caller]
    return _Call(Function.of(caller), caller.line, Function.of(callee))
