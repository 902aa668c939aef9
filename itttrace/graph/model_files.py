"""A graph from a snapshot, or from any model file that OpenVINO reads."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from lxml import etree

from itttrace.errors import Error, Unavailable
from itttrace.graph import Graph, Op, snapshots
from itttrace.graph.formulas import FORMULAS, MOVES
from itttrace.probe import snapshot

TELEMETRY_OFF = {"OPENVINO_TELEMETRY_OPTOUT": "1", "CI": "true"}  # older releases know only the second
VIRTUAL = ("AUTO", "HETERO", "MULTI", "BATCH")
FORMATS = "OpenVINO IR (.xml), ONNX, TensorFlow, TensorFlow Lite or PaddlePaddle"
# The lines of an OpenVINO exception that only say where in its sources it was thrown.
WHEREABOUTS = re.compile(
    r"(Exception from|Check '.*' failed at) \S+:\d+:?|While validating .*? with friendly_name '.*?':"
)


@cache
def openvino() -> Any:
    """The module, imported without sending a usage event. The environment is left as it was."""
    before = {name: os.environ.get(name) for name in TELEMETRY_OFF}
    os.environ.update(TELEMETRY_OFF)
    try:
        import openvino
    except (ImportError, OSError) as error:
        raise Unavailable(f"OpenVINO cannot be imported ({error}): pip install openvino") from None
    finally:
        for name, value in before.items():
            os.environ.update({name: value}) if value is not None else os.environ.pop(name)
    return openvino


@cache
def core() -> Any:
    return openvino().Core()


def reason(error: Exception) -> str:
    """What an OpenVINO exception says, in one short line."""
    text = " ".join(WHEREABOUTS.sub("", str(error)).split()).rstrip(". ")
    return text if len(text) <= 300 else f"{text[:300]}…"


def nearest(name: str, names: Sequence[str], most: int = 3) -> str:
    """The valid names that the user most probably meant."""
    spelled = {known.lower(): known for known in names}
    found = [known for known in spelled if name.lower() in known][:most]
    found += get_close_matches(name.lower(), spelled, most, cutoff=0)
    return ", ".join(spelled[known] for known in list(dict.fromkeys(found))[:most])


def load(path: Path) -> Graph:
    """The graph in a snapshot or a model file. Callers share it, so they must not change it."""
    try:
        return _load(path, path.stat().st_mtime_ns if path.exists() else 0)
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}") from None


@lru_cache(maxsize=8)
def _load(path: Path, modified: int) -> Graph:
    if path.suffix == snapshot.SUFFIX:
        try:
            return snapshots.parse(path.read_bytes())
        except (ValueError, LookupError, TypeError, AttributeError, etree.LxmlError):
            raise Unavailable(f"the model's graph in {path} is damaged") from None
    return from_model(read_model(path))


def from_model(model: Any) -> Graph:
    nodes = model.get_ordered_ops()
    ops = snapshots.parse(snapshot.dump(nodes)).ops
    originals = dict(_pairs(ops, nodes))
    return Graph(ops, model, originals)


def _pairs(ops: list[Op], nodes: Sequence[Any]) -> Iterator[tuple[Op, Any]]:
    for op, node in zip(ops, nodes, strict=True):
        yield op, node
        for which, body in enumerate(op.bodies):
            inner = node.get_function(which) if op.type == "If" else node.get_function()
            yield from _pairs(body.ops, inner.get_ordered_ops())


def read_model(path: Path) -> Any:
    """An openvino.Model, or an Error that says what is wrong with the file."""
    if not path.exists():
        siblings = [sibling.name for sibling in path.parent.glob("*.*")]
        close = get_close_matches(path.name, siblings, 1)
        raise Error(f"{path} does not exist" + (f": did you mean {path.with_name(close[0])}?" if close else ""))
    if path.is_dir() and not (path / "saved_model.pb").exists():
        inside = sorted(file.name for file in path.iterdir() if file.suffix.lower() in (".xml", ".onnx"))
        raise Error(f"{path} is a directory: name a model file" + (f" in it ({', '.join(inside)})" if inside else ""))
    if path.is_file() and not path.stat().st_size:
        raise Error(f"{path} is empty")
    try:
        with _quietly():
            return core().read_model(str(path))
    except Error:
        raise
    except Exception as error:  # each front end has exceptions of its own
        raise Error(_diagnosis(path, reason(error))) from None


@contextmanager
def _quietly() -> Iterator[None]:
    """The front ends' parsers write their complaints about a corrupt file to standard error."""
    sys.stderr.flush()
    saved = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


def _diagnosis(path: Path, why: str) -> str:
    weights = path.with_suffix(".bin")
    if path.suffix == ".bin" and path.with_suffix(".xml").exists():
        return f"{path} holds only weights: name {path.with_suffix('.xml')}"
    if unknown := re.search(r"Cannot create (\S+) layer|doesn't contain the operation with type: (\S+)", why):
        kind = unknown[1] or unknown[2]
        return (
            f"{path} has an operation of type {kind}, for which this OpenVINO needs an extension or an upgrade "
            f"(the nearest types are {nearest(kind, [*FORMULAS, *MOVES])})"
        )
    if unknown := re.search(r"No conversion rule found for operations: (.*?)(?: --| To facilitate|$)", why):
        return f"{path} has operations that OpenVINO cannot convert: {unknown[1]}; export the model without them"
    if path.suffix.lower() == ".xml" and re.search("weights|bin file", why, re.IGNORECASE):
        if not weights.exists():
            return f"{weights} is missing: the weights of {path.name} belong beside it, under that name"
        return f"{weights} is too short for {path.name}: it is truncated, or belongs to another model"
    if "Unable to read the model" in why:
        return f"{path} is corrupt or is not a model: give a file in {FORMATS} format"
    return f"{path} is corrupt, or is a model that this OpenVINO cannot read: {why}"


def check_device(device: str) -> None:
    """Refuse a device string, such as HETERO:GPU,CPU, that names a device which this machine lacks."""
    present = list(core().available_devices)
    scheme, colon, members = device.partition(":")
    if colon and scheme not in VIRTUAL:
        raise Error(f"{scheme!r} is no way to combine devices: the nearest are {nearest(scheme, VIRTUAL)}")
    if device in ("HETERO", "MULTI", "BATCH"):
        raise Error(f"{device} needs its devices in order of preference, as in {device}:{','.join(present)}")
    for name in re.sub(r"\(\d+\)", "", members).split(",") if colon else [device]:
        known = {*present, *(other.partition(".")[0] for other in present), *(f"{other}.0" for other in present)}
        # AUTO is made for lists with absent devices, and "-GPU" rules one out.
        optional = scheme == "AUTO" and re.fullmatch(r"-?(CPU|GPU|NPU)(\.\d+)?", name)
        if name not in known and name != "AUTO" and not optional:
            raise Error(f"there is no device {name!r} here: choose from {nearest(name, [*present, 'AUTO'], 8)}")
