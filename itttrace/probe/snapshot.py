"""A model's graph without its weights, taken in the traced process; graph/snapshots.py reads it.

`openvino.serialize` would do most of this, but takes a quarter as long as compiling a language
model does.
"""

from __future__ import annotations

import _thread
import os
import re
import sys
from collections.abc import Iterator, Sequence
from gc import disable, enable, isenabled
from math import prod
from typing import Any
from xml.etree.ElementTree import Element, XMLParser

from . import files, passive
from .errors import pass_on

SUFFIX = ".graph"  # a line of JSON, and then, for a model compiled from an IR file, its XML
SMALL = 128  # elements; a larger constant never decides a shape
INDEX_TYPES = ("i64", "i32", "u64", "u32", "boolean")
# From this input on, floating-point values decide the shape.
FLOAT_SHAPE_PORTS = {"Interpolate": 1, "Range": 0}
# These may take integer weights.
ARITHMETIC = ("Add", "Subtract", "Multiply", "MatMul", "Convolution", "GroupConvolution")
CONTROL_FLOW = ("If", "Loop", "TensorIterator")
WITHOUT_ATTRIBUTES = ("Parameter", "Result", "ReadValue", "Assign", *CONTROL_FLOW)
DIGITS = re.compile(r"\d+")

# Type, opset, name, attributes, inputs as (position of the producer, its port), and outputs
# as (element type, shape).
Record = tuple[str, str, str, dict[str, Any], Sequence[tuple[int, int]], Sequence[tuple[str, str]]]


def save(core: Any, model: Any, weights: Any, stem: str) -> str:
    """Write the graph of what was passed to `compile_model`, and return the name of the file."""
    # So many new objects would set off a full collection, which can take longer than the snapshot.
    # But another thread would see the pause, or have its own setting undone.
    pausing = isenabled() and _thread._count() == 0
    try:
        if pausing:
            disable()
        path = passive.path(model)
        if path and is_ir(path):
            content = _copy_ir(path)
        else:
            content = dump(_as_model(core, model, weights).get_ordered_ops())
    finally:
        if pausing:
            enable()
    with open(stem + SUFFIX, "wb") as file:
        file.write(content)
    return stem.rpartition(os.sep)[2] + SUFFIX


def is_ir(path: str) -> bool:
    return path.lower().endswith(".xml")


def dump(nodes: Sequence[Any]) -> bytes:
    """The snapshot of a model's ordered operations."""
    return files.to_json({"ops": _describe(nodes)}, _spell)


def placement(
    core: Any, model: Any, device: str, config: Any, weights: Any = None
) -> dict[str, str]:
    """The device that HETERO gives to each operation."""
    model = _as_model(core, model, weights)
    # query_model ignores manual affinities, though compile_model follows them.
    base = _bindings().Node
    manual = {
        base.get_friendly_name(node): str(base.get_rt_info(node)["affinity"].value)
        for node in model.get_ordered_ops()
        if "affinity" in base.get_rt_info(node)
    }
    return manual or dict(core.query_model(model, device, dict(config or {})))


def _bindings() -> Any:
    """An operation written in Python may override any method, so we call those of `Node`."""
    return sys.modules["openvino._pyopenvino"]


def _describe(nodes: Sequence[Any]) -> list[Record]:
    base = _bindings().Node
    python_operation = _bindings().Op
    identify = base.get_instance_id
    positions = {identify(node): position for position, node in enumerate(nodes)}
    records: list[Record] = []
    for node in nodes:
        in_python = issubclass(type(node), python_operation)
        kind = passive.class_name(type(node)) if in_python else node.get_type_name()
        if kind == "Constant" and not in_python:  # nearly half of all nodes
            output = _output(base, node, 0)
            element_type, _ = output
            large = node.get_byte_size() > 8 * SMALL and element_type != "string"
            stored = {"storage": _storage(node)} if large else {}
            records.append((kind, "", node.get_friendly_name(), stored, (), (output,)))
            continue
        outputs = [_output(base, node, port) for port in range(base.get_output_size(node))]
        inputs = [
            (positions[identify(port.get_node())], port.get_index())
            for port in base.input_values(node)
        ]
        if in_python:
            records.append((kind, "extension", base.get_friendly_name(node), {}, inputs, outputs))
            continue
        attributes = {} if kind in WITHOUT_ATTRIBUTES else _attributes(node)
        if kind == "Parameter":
            attributes["names"] = sorted(node.output(0).get_names())
        elif kind in CONTROL_FLOW:
            attributes["bodies"] = list(_bodies(node, kind))
        opset = node.get_type_info().version_id
        records.append((kind, opset, node.get_friendly_name(), attributes, inputs, outputs))
    for position in _shaping(records):
        _, _, _, attributes, _, _ = records[position]
        attributes["data"] = nodes[position].data.tobytes().hex()
    return records


def _output(base: Any, node: Any, port: int) -> tuple[str, str]:
    element_type = base.get_output_element_type(node, port).to_string()
    return element_type, base.get_output_partial_shape(node, port).to_string()


def _as_model(core: Any, model: Any, weights: Any) -> Any:
    if hasattr(model, "get_ordered_ops"):
        return model
    return core.read_model(model) if weights is None else core.read_model(model, weights)


def _attributes(node: Any) -> dict[str, Any]:
    try:
        return dict(node.get_attributes())
    except Exception as error:  # an attribute has no Python form; the recorded shapes still hold
        pass_on(error)
        return {}


def _spell(value: Any) -> str:
    return str(value.to_string() if hasattr(value, "to_string") else value)


def _storage(constant: Any) -> int | None:
    """The address by which constants that share weights know each other."""
    data = constant.data
    address, _ = data.__array_interface__["data"]
    return int(address) if _varied(data.reshape(-1)[:64].tobytes()) else None


def _varied(head: bytes) -> bool:
    """An IR stores equal constants once. That is sharing, unless they hold just one value."""
    return head[8:] != head[:-8]


def _bodies(node: Any, kind: str) -> Iterator[dict[str, Any]]:
    for which in [(0,), (1,)] if kind == "If" else [()]:
        body = node.get_function(*which)
        nodes = body.get_ordered_ops()
        identify = _bindings().Node.get_instance_id
        positions = {identify(inner): position for position, inner in enumerate(nodes)}
        parameters = [positions[inner.get_instance_id()] for inner in body.get_parameters()]
        results = [positions[inner.get_instance_id()] for inner in body.get_results()]
        yield {
            "ops": _describe(nodes),
            "inputs": [
                (link.input_index, parameters[link.body_parameter_index], *_slicing(link))
                for link in node.get_input_descriptions(*which)
            ],
            "outputs": [
                (link.output_index, results[link.body_value_index], *_slicing(link))
                for link in node.get_output_descriptions(*which)
            ],
        }


def _slicing(link: Any) -> tuple[int | None, int]:
    return getattr(link, "axis", None), getattr(link, "part_size", 1)


def _shaping(records: Sequence[Record]) -> set[int]:
    """The positions of the constants that shapes may depend on. All others could be weights."""
    kept: set[int] = set()
    from_shapes: set[int] = set()  # operations computed from shapes and small constants alone
    indices: set[int] = set()
    small: dict[str, bool] = {}
    pending: list[int] = []
    for position, (kind, _, _, attributes, inputs, outputs) in enumerate(records):
        if kind == "Constant":
            element_type, shape = outputs[0]
            if shape not in small:
                small[shape] = prod(map(int, DIGITS.findall(shape))) <= SMALL
            if small[shape] and element_type != "string":
                from_shapes.add(position)
                if element_type in INDEX_TYPES:
                    indices.add(position)
            continue
        sources = [source for source, _ in inputs]
        if kind == "ShapeOf" or (sources and from_shapes.issuperset(sources)):
            from_shapes.add(position)
        if kind in FLOAT_SHAPE_PORTS:
            pending += sources[FLOAT_SHAPE_PORTS[kind] :]
        elif kind == "Convert":  # integers that only become floats are a quantized bias
            if _spell(attributes.get("destination_type")) in INDEX_TYPES:
                pending += sources
        elif position in from_shapes or kind not in ARITHMETIC:
            kept.update(indices.intersection(sources))
    while pending:
        position = pending.pop()
        if position in from_shapes:
            from_shapes.remove(position)
            kind, _, _, _, inputs, _ = records[position]
            if kind == "Constant":
                kept.add(position)
            elif kind != "ShapeOf":
                pending += [source for source, _ in inputs]
    return kept


def _copy_ir(path: str) -> bytes:
    """The XML as it is, since parsing all of it is slow.

    Before it come the constants that shapes depend on, by offset.
    """
    with open(path, "rb") as file:
        xml = file.read()
    parser = XMLParser()
    parser.feed(_without_ports(xml))
    outline = parser.close()
    data: dict[str, str] = {}
    shared: list[str] = []
    graphs = [_outline(graph) for graph in outline.iter() if graph.tag.endswith(("net", "body"))]
    if any(record[0] == "Constant" for records in graphs for record in records):
        with open(files.without_suffix(path) + ".bin", "rb", buffering=0) as file:
            seen = set()
            for records in graphs:
                kept = _shaping(records)
                for position, (kind, _, _, attributes, _, _) in enumerate(records):
                    if kind != "Constant":
                        continue
                    offset = int(attributes["offset"])
                    size = int(attributes["size"])
                    if position in kept and (key := f"{offset}+{size}") not in data:
                        file.seek(offset)
                        data[key] = file.read(size).hex()
                    elif size > 8 * SMALL and offset in seen:
                        file.seek(offset)
                        if _varied(file.read(256)):
                            shared.append(str(offset))
                    seen.add(offset)
    return files.to_json({"data": data, "shared": shared}) + b"\n" + xml


def _without_ports(xml: bytes) -> bytes:
    """Ports are three quarters of an IR's elements."""
    for tag in (b"input>", b"output>"):
        head, *rest = xml.split(b"<" + tag)
        xml = b"".join([head, *(part.partition(b"</" + tag)[2] for part in rest)])
    return xml


def _children(graph: Element, group: str, tag: str) -> list[Element]:
    """A path such as "layers/layer" would be followed in Python."""
    return [child for parent in graph.findall(group) for child in parent.findall(tag)]


def _outline(graph: Element) -> list[Record]:
    """What `_shaping` needs of a record, for each layer of an IR, which lists producers first."""
    layers = _children(graph, "layers", "layer")
    positions = {layer.get("id"): position for position, layer in enumerate(layers)}
    inputs: list[list[tuple[int, int]]] = [[] for _ in layers]
    for edge in _children(graph, "edges", "edge"):
        link = (positions[edge.get("from-layer")], 0)
        inputs[positions[edge.get("to-layer")]].insert(int(edge.attrib["to-port"]), link)
    records: list[Record] = []
    for position, layer in enumerate(layers):
        kind = layer.attrib["type"]
        if kind == "Const":
            kind = "Constant"
        data = layer.find("data")
        attributes = {} if data is None else data.attrib
        output = (attributes.get("element_type", ""), attributes.get("shape", ""))
        records.append((kind, "", "", attributes, inputs[position], [output]))
    return records
