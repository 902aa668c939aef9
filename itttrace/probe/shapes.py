"""The input shapes of a call to a dynamic model.

They are worked out before the call: a busy request tells nothing.
"""

from __future__ import annotations

from typing import Any

from . import native, passive
from .compiled import Compiled
from .errors import pass_on

Shape = tuple[int, ...]
Shapes = tuple[Shape, ...]

SCALARS = (str, float, int, bytes)
MOST_DIMENSIONS = 64  # NumPy's limit; a list may hold itself

_array_shape = vars(native.Array)["shape"].__get__


class Unknown(Exception):
    """Only the program's own code could tell."""


def of_call(model: Compiled, request: Any, inputs: Any) -> Shapes | None:
    """By input position. None if unknown, or if they make no sense, as OpenVINO is about to say."""
    count = len(model.inputs)
    if count == 1 and type(inputs) is native.Array:
        return (inputs.shape,)
    try:
        given = by_position(model, inputs)
        sizes = []
        for at in range(count):
            value = given[at] if at in given else native.Request.get_input_tensor(request, at)
            sizes.append(of_value(value))
        return tuple(sizes)
    except Unknown:
        return None
    except Exception as error:
        pass_on(error)
        return None


def by_position(model: Compiled, inputs: Any) -> dict[int, Any]:
    kind = type(inputs)
    if inputs is None:
        return {}
    if issubclass(kind, dict):
        if kind is not dict:
            _require_standard(inputs, "items")
        given = {}
        for key, value in dict.items(inputs):
            given[_position(model, key)] = value
        return given
    if kind is native.Results:  # of another model, which OpenVINO takes in order
        return dict(enumerate(inputs._dict.values()))
    if issubclass(kind, (list, tuple)):
        values = _items(inputs)
        # For a model with one input, OpenVINO takes nested lists of numbers as that input's data.
        if len(model.inputs) == 1 and issubclass(kind, list) and _is_plain_list(values):
            return {0: values}
        return dict(enumerate(values))
    return {0: inputs}


def _require_standard(container: Any, method: str) -> None:
    if passive.definer(container, method) not in ("builtins", "collections"):
        raise Unknown


def _items(sequence: Any) -> Any:
    kind = type(sequence)
    if kind is list or kind is tuple:
        return sequence
    _require_standard(sequence, "__iter__")
    return [item for item in sequence]  # noqa: C416 (`list` would ask for the length)


def _position(model: Compiled, key: Any) -> int:
    kind = type(key)
    if kind is int:
        return key  # type: ignore[no-any-return]
    if kind is str:
        return model.positions[key]
    if issubclass(kind, str):
        return model.positions[str.__str__(key)]
    if issubclass(kind, int):
        return int.__index__(key)
    if kind is not native.Port:
        raise Unknown
    names = key.get_names()
    if names:
        return model.positions[names.pop()]
    return model.inputs.index(key.get_node().get_friendly_name())


def _is_plain_list(values: list[Any]) -> bool:
    first = values[0]
    if type(first) is list:
        first = first[0]
    return issubclass(type(first), SCALARS)


def of_value(value: Any) -> Shape:
    kind = type(value)
    if kind is native.Array:
        return value.shape  # type: ignore[no-any-return]
    if issubclass(kind, native.Array):
        return _array_shape(value)  # type: ignore[no-any-return]
    if issubclass(kind, native.Tensor):
        return tuple(native.Tensor.get_shape(value))
    if issubclass(kind, (*SCALARS, native.Number)):
        return ()
    if issubclass(kind, list):
        return _list_shape(value)
    if _is_plain_torch_tensor(value):
        return tuple(value.shape)
    raise Unknown


def _list_shape(value: Any) -> Shape:
    lengths: list[int] = []
    while passive.is_a(value, (list, tuple)):
        if len(lengths) == MOST_DIMENSIONS:
            raise Unknown
        items = _items(value)
        lengths.append(len(items))
        value = items[0] if items else 0
    return (*lengths, *of_value(value))


def _is_plain_torch_tensor(value: Any) -> bool:
    """A subclass, or an active mode, has even `shape` pass through its `__torch_function__`."""
    kind = type(value)
    tensor = passive.imported("torch", "Tensor")
    if kind is not tensor and kind is not passive.imported("torch.nn", "Parameter"):
        return False
    return not passive.imported("torch._C", "_has_torch_function_unary")(value)
