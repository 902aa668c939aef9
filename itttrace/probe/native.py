"""OpenVINO's C++ bindings, as they are when it has just been imported.

The classes that a program sees are Python subclasses of these. It may patch them, or override
their methods, so the probe calls `native.Request.latency(request)` and never `request.latency`.
What such a call returns is no object of the program's, and can be used as usual.
"""

from __future__ import annotations

import re
import sys
from types import SimpleNamespace
from typing import Any

from . import passive
from .errors import pass_on

_openvino = dict(vars(sys.modules["openvino"]))
_bindings = dict(vars(sys.modules["openvino._pyopenvino"]))
_numpy = vars(sys.modules["numpy"])


def _methods(name: str) -> Any:
    """Those of a class, with each property as its getter."""
    methods = {}
    for key, member in vars(_bindings[name]).items():
        methods[key] = member.fget if isinstance(member, property) else member
    return SimpleNamespace(**methods)


RELEASE = tuple(map(int, re.findall(r"\d+", _openvino["__version__"])[:2]))
_PYTHON_API = "openvino.runtime" if RELEASE < (2025, 0) else "openvino"

Core = _methods("Core")
CompiledModel = _methods("CompiledModel")
Request = _methods("InferRequest")
Queue = _methods("AsyncInferQueue")

# Classes. A tuple of none stands for one that this release lacks.
Array = _numpy["ndarray"]
Number = _numpy["generic"]
Tensor = _bindings.get("Tensor", ())
Port = _bindings.get("ConstOutput", ())
Context = _bindings.get("RemoteContext", ())
State: Any = _bindings.get("VariableState", ())
Results = passive.imported(f"{_PYTHON_API}.utils.data_helpers", "OVDict")
QueueClass = _bindings["AsyncInferQueue"]
PublicQueue = _openvino["AsyncInferQueue"]
PublicCompiledModel = _openvino["CompiledModel"]
PublicRequest = _openvino["InferRequest"]
_Model = _bindings.get("Model", ())
_PublicModel = _openvino.get("Model", ())
_Operation = _openvino.get("Op")


def model(value: Any) -> Any:
    """The C++ model behind a Model; None for anything else."""
    if passive.is_a(value, _Model):
        return _Model(value)
    if passive.is_a(value, _PublicModel):  # from 2025.0 a wrapper, and no subclass
        return object.__getattribute__(value, "__dict__").get("_Model__model")
    return None


def serialize(graph: Any, path: str) -> None:
    """It takes only the Python class, which it looks up by an import."""
    if issubclass(_PublicModel, _Model):
        public = _PublicModel(graph)
    else:
        public = object.__new__(_PublicModel)
        vars(public)["_Model__model"] = graph
    _bindings["serialize"](public, path)


def is_busy(request: Any) -> bool:
    """A request refuses its tensors while it runs, at once."""
    try:
        Request.input_tensors(request)
    except RuntimeError as error:
        pass_on(error)
        return True
    return False


def has_python_operations() -> bool:
    if _Operation is None:
        return False
    kinds: list[type] = type.__subclasses__(_Operation)
    return any(passive.package(kind) != "openvino" for kind in kinds)


def warm_up() -> None:
    """Have the bindings build their tables of element types now, while no other thread can.

    Each is a C++ static, whose first use runs Python code and so may give up the GIL. A second
    thread then waits for the static with the GIL held, for ever. Our own work makes it likelier
    that the first inferences of two threads coincide.
    """
    if not Tensor:
        return
    for shared in (True, False):
        tensor = Tensor(Array((1,), "f"), shared_memory=shared)
        dtype = tensor.element_type.to_dtype()
        _bindings["Type"](dtype)
        tensor.data[:] = 0
