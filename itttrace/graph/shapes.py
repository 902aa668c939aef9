"""Input shapes, spelled as in benchmark_app: data[1,3,224,224],mask[1,128]."""

from __future__ import annotations

import re

from itttrace.errors import Error
from itttrace.graph import Graph, Op, Partial
from itttrace.graph.model_files import nearest
from itttrace.trace.facts import Shapes

MAX_DIMENSION = 2**31 - 1
ENTRY = re.compile(r"\s*,?\s*(.*?)\s*\[([^][]*)\](?=\s*(?:,|$))")


def spell(shape: Partial) -> str:
    return "[...]" if shape is None else f"[{','.join('?' if size < 0 else str(size) for size in shape)}]"


def spell_all(shapes: Shapes) -> str:
    return ",".join(name + spell(shape) for name, shape in shapes.items())


def find_input(graph: Graph, name: str) -> Op | None:
    """An input has a name of its own, and its tensor any number more."""
    named = (op for op in graph.inputs.values() if name == op.name or name in op.attributes.get("names", ()))
    return graph.inputs.get(name) or next(named, None)


def resolve(graph: Graph, text: str | None) -> Shapes:
    """A full shape for each input: from `text` where that gives one, otherwise the model's own."""
    declared = {name: op.outputs[0].shape for name, op in graph.inputs.items()}
    names = {op: name for name, op in graph.inputs.items()}
    dynamic = [name for name, op in graph.inputs.items() if not op.outputs[0].static]
    given: Shapes = {}
    for name, shape in sorted(_parse(text).items()) if text is not None else ():
        if not name:  # for each input that it can fit
            pool = dynamic or list(declared)
            fitting = [other for other in pool if len(declared[other] or shape) == len(shape)]
            given |= dict.fromkeys(fitting or pool[:1], shape)
        elif op := find_input(graph, name):
            given[names[op]] = shape
        else:
            raise Error(f"the model has no input {name!r}: the nearest are {nearest(name, list(declared), 5)}")
    for name, shape in given.items():
        if (own := declared[name]) is not None and len(own) != len(shape):
            raise Error(f"the input {name} is {spell(own)}, so it needs {len(own)} dimensions, not {spell(shape)}")
    if "beam_idx" in dynamic and (batch := next((shape[:1] for shape in given.values() if shape), None)):
        given.setdefault("beam_idx", batch)
    if missing := [name for name in dynamic if name not in given]:
        listed = ", ".join(name + spell(declared[name]) for name in missing)
        example = spell_all({name: given.get(name) or _example(declared[name]) for name in dynamic})
        raise Error(f"the model has dynamic inputs, {listed}: give their sizes, as in --shape '{example}'")
    return {name: given.get(name, shape or ()) for name, shape in declared.items()}


def _example(shape: Partial) -> tuple[int, ...]:
    shape = (-1, -1) if shape is None else shape
    usual = (1, 3, 224, 224) if len(shape) == 4 else (1, *[128] * len(shape))
    return tuple(guess if size < 0 else size for size, guess in zip(shape, usual, strict=False))


def _parse(text: str) -> Shapes:
    whole = text.strip() if "[" in text else f"[{text.strip().strip('()')}]"
    entries = list(ENTRY.finditer(whole))
    if not text.strip() or not entries or whole[entries[-1].end() :].strip(", "):
        raise Error(f"cannot read the shape {text!r}: write it as [1,3,224,224] or data[1,3,224,224],mask[1,128]")
    shapes: Shapes = {}
    for name, listed in (entry.groups() for entry in entries):
        sizes = re.split(r"\s*[,x×]\s*", listed.strip()) if listed.strip() else []
        if not all(re.fullmatch("[0-9]{1,10}", size) and int(size) <= MAX_DIMENSION for size in sizes):
            raise Error(f"cannot use the shape [{listed}]: each dimension must be a whole number below 2^31")
        if sizes and int(sizes[0]) == 0:
            raise Error(f"the shape [{listed}] is an empty batch: its first dimension must be at least 1")
        if name in shapes:
            raise Error(f"{text!r} gives {name or 'the inputs'} two shapes: name each input once")
        shapes[name] = tuple(map(int, sizes))
    return shapes
