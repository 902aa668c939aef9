"""Input shapes, spelled as in benchmark_app: data[1,3,224,224],mask[1,128]."""

from __future__ import annotations

import re

from itttrace.errors import Error
from itttrace.graph import Graph, Op, Partial, is_static
from itttrace.graph.suggestions import nearest
from itttrace.trace.facts import Shapes

MAX_DIMENSION = 2**31 - 1
ENTRY = re.compile(r"\s*,?\s*(?P<name>.*?)\s*\[(?P<sizes>[^][]*)\](?=\s*(?:,|$))")
SEPARATOR = re.compile(r"\s*[,x×]\s*")
UNNAMED = ""
USUAL_IMAGE = (1, 3, 224, 224)
USUAL_LENGTH = 128


def spell(shape: Partial) -> str:
    if shape is None:
        return "[...]"
    sizes = ["?" if size < 0 else str(size) for size in shape]
    return f"[{','.join(sizes)}]"


def spell_all(shapes: Shapes) -> str:
    return ",".join(name + spell(shape) for name, shape in shapes.items())


def find_input(graph: Graph, name: str) -> Op | None:
    """An input has a name of its own, and its tensor any number more."""
    if name in graph.inputs:
        return graph.inputs[name]
    for op in graph.inputs.values():
        if name == op.name or name in op.attributes.get("names", ()):
            return op
    return None


def resolve(graph: Graph, text: str | None) -> Shapes:
    """A full shape for each input: from `text` where that gives one, otherwise the model's own."""
    declared = {name: op.outputs[0].shape for name, op in graph.inputs.items()}
    dynamic = {name: shape for name, shape in declared.items() if not is_static(shape)}
    entries = {} if text is None else _parse(text)

    given: Shapes = {}
    if UNNAMED in entries:
        given = _to_each_that_fits(entries.pop(UNNAMED), dynamic or declared)
    for name, shape in sorted(entries.items()):
        given[_shown_name(graph, name)] = shape
    _check_ranks(given, declared)

    batches = [shape[0] for shape in given.values() if shape]
    if "beam_idx" in dynamic and batches:
        given.setdefault("beam_idx", (batches[0],))
    _check_complete(given, dynamic)
    return {name: given.get(name, shape or ()) for name, shape in declared.items()}


def _to_each_that_fits(shape: tuple[int, ...], inputs: dict[str, Partial]) -> Shapes:
    """If none fits, the first input gets the shape, so that the refusal can name one."""
    fitting = [name for name, own in inputs.items() if not own or len(own) == len(shape)]
    return dict.fromkeys(fitting or list(inputs)[:1], shape)


def _shown_name(graph: Graph, name: str) -> str:
    wanted = find_input(graph, name)
    for shown, op in graph.inputs.items():
        if op is wanted:
            return shown
    meant = nearest(name, list(graph.inputs), most=5)
    raise Error(f"the model has no input {name!r}: the nearest are {meant}")


def _check_ranks(given: Shapes, declared: dict[str, Partial]) -> None:
    for name, shape in given.items():
        own = declared[name]
        if own is not None and len(own) != len(shape):
            raise Error(
                f"the input {name} is {spell(own)}, so it needs {len(own)} dimensions, "
                f"not {spell(shape)}"
            )


def _check_complete(given: Shapes, dynamic: dict[str, Partial]) -> None:
    missing = [name + spell(shape) for name, shape in dynamic.items() if name not in given]
    if missing:
        example = {name: given.get(name) or _example(shape) for name, shape in dynamic.items()}
        raise Error(
            f"the model has dynamic inputs, {', '.join(missing)}: "
            f"give their sizes, as in --shape '{spell_all(example)}'"
        )


def _example(shape: Partial) -> tuple[int, ...]:
    if shape is None:
        return 1, USUAL_LENGTH
    usual: tuple[int, ...] = USUAL_IMAGE
    if len(shape) != len(USUAL_IMAGE):
        usual = (1,) + (USUAL_LENGTH,) * len(shape)
    return tuple(usual[axis] if size < 0 else size for axis, size in enumerate(shape))


def _parse(text: str) -> Shapes:
    whole = text.strip()
    if whole and "[" not in whole:  # 1,128 or (1, 128)
        whole = f"[{whole.strip('()')}]"
    entries = list(ENTRY.finditer(whole))
    if not entries or whole[entries[-1].end() :].strip(", "):
        raise Error(
            f"cannot read the shape {text!r}: "
            "write it as [1,3,224,224] or data[1,3,224,224],mask[1,128]"
        )
    shapes: Shapes = {}
    for entry in entries:
        name = entry["name"]
        shape = _parse_sizes(entry["sizes"])
        if name in shapes:
            raise Error(f"{text!r} gives {name or 'the inputs'} two shapes: name each input once")
        shapes[name] = shape
    return shapes


def _parse_sizes(listed: str) -> tuple[int, ...]:
    if not listed.strip():
        return ()
    sizes = SEPARATOR.split(listed.strip())
    if not all(map(_is_dimension, sizes)):
        raise Error(
            f"cannot use the shape [{listed}]: each dimension must be a whole number below 2^31"
        )
    if int(sizes[0]) == 0:
        raise Error(
            f"the shape [{listed}] is an empty batch: its first dimension must be at least 1"
        )
    return tuple(map(int, sizes))


def _is_dimension(text: str) -> bool:
    return bool(re.fullmatch("[0-9]{1,10}", text)) and int(text) <= MAX_DIMENSION
