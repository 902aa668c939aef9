"""The input shapes of a call to a dynamic model.

They are worked out before the call: a busy request tells nothing.
"""

from __future__ import annotations

import sys
from typing import Any

from .compiled import Compiled
from .errors import pass_on

Shapes = tuple[tuple[int, ...], ...]


def of_call(model: Compiled, request: Any, inputs: Any) -> Shapes | None:
    """By input position; None if the inputs make no sense, as OpenVINO is about to say."""
    count = len(model.inputs)
    try:
        if isinstance(inputs, dict) or hasattr(inputs, "to_dict"):
            given = {_position(model, key): value for key, value in inputs.items()}
        elif isinstance(inputs, (list, tuple)) and not (count == 1 and _is_plain_list(inputs)):
            given = dict(enumerate(inputs))
        else:
            given = {} if inputs is None else {0: inputs}
        sizes = []
        for at in range(count):
            value = given[at] if at in given else request.get_input_tensor(at)
            sizes.append(_shape(value))
        return tuple(sizes)
    except Exception as error:
        pass_on(error)
        return None


def _position(model: Compiled, key: Any) -> int:
    if isinstance(key, int):
        return key
    if isinstance(key, str):
        return model.positions[key]
    names = key.get_names()
    if names:
        return model.positions[names.pop()]
    return model.inputs.index(key.get_node().get_friendly_name())


def _is_plain_list(inputs: Any) -> bool:
    """For a model with one input, OpenVINO takes nested lists of numbers as that input's data."""
    while isinstance(inputs, list) and inputs:
        inputs = inputs[0]
    return isinstance(inputs, (str, float, int, bytes))


def _shape(value: Any) -> tuple[int, ...]:
    shape = getattr(value, "shape", None)
    return tuple(sys.modules["numpy"].shape(value) if shape is None else shape)
