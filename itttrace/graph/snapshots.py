"""Reads what probe/snapshot.py wrote. This needs no OpenVINO, so models with custom operations load too."""

from __future__ import annotations

import json
import re
from functools import cache
from graphlib import TopologicalSorter
from typing import Any

from lxml import etree

from itttrace.graph import Body, Graph, Link, Op, Partial, Tensor

IR_TYPES = {"Const": "Constant", "ReLU": "Relu", "PReLU": "PRelu", "SoftMax": "Softmax"}
IR_PRECISIONS = {"bool": "boolean", "bin": "u1", "unspecified": "dynamic"}
IR_BODIES = {"then_body": "then_port_map", "else_body": "else_port_map", "body": "port_map"}
# An IR spells a list of one number like a number, so the attributes that are lists are known by name.
IR_LISTS = re.compile(
    r"strides|dilations|kernel|sizes|rates|axes|output_padding|pads_\w+|\w+_mask|activations\w*"
    r"|(min|max|fixed)_size|(aspect|fixed)_ratio|density|variance|width|height|keep_top_k|anchors|mask"
)


def parse(content: bytes) -> Graph:
    head, _, xml = content.partition(b"\n")
    header = json.loads(head)
    if not xml:
        return Graph(_from_records(header["ops"]))
    net = etree.fromstring(xml, etree.XMLParser(resolve_entities=False, remove_comments=True))
    return Graph(list(_from_ir(net, header["data"], set(header["shared"])).values()))


@cache
def _shape(text: str) -> Partial:
    dimensions = re.findall(r"[^][,\s]+", text)
    return None if dimensions == ["..."] else tuple(int(size) if size.isdigit() else -1 for size in dimensions)


def _connect(op: Op, source: Tensor) -> None:
    op.inputs.append(source)
    source.readers.append(op)


def _from_records(records: list[Any]) -> list[Op]:
    ops: list[Op] = []
    for kind, opset, name, attributes, inputs, outputs in records:
        op = Op(name, kind, opset, attributes)
        op.outputs = [Tensor(op, element_type, _shape(shape)) for element_type, shape in outputs]
        for position, port in inputs:
            _connect(op, ops[position].outputs[port])
        for body in attributes.pop("bodies", ()):
            inner = _from_records(body["ops"])
            links = ([Link(port, inner[at], *rest) for port, at, *rest in body[end]] for end in ("inputs", "outputs"))
            op.bodies.append(Body(inner, *links))
        ops.append(op)
    return ops


def _from_ir(net: Any, data: dict[str, str], shared: set[str]) -> dict[str, Op]:
    """The operations of an IR or of a body in it, by layer id."""
    sources = {
        (edge.get("to-layer"), edge.get("to-port")): (edge.get("from-layer"), edge.get("from-port"))
        for edge in net.iterfind("edges/edge")
    }
    ops: dict[str, Op] = {}
    tensors: dict[tuple[str, str], Tensor] = {}
    for layer in _producers_first(net):
        key, kind = layer.get("id"), IR_TYPES.get(layer.get("type"), layer.get("type"))
        parts = {part.tag: part for part in layer}
        raw = dict(parts["data"].attrib) if "data" in parts else {}
        op = ops[key] = Op(layer.get("name", ""), kind, layer.get("version", "opset1"), {})
        inputs, outputs = ([port.get("id") for port in parts.get(end, ())] for end in ("input", "output"))
        for port in inputs:
            _connect(op, tensors[sources[key, port]])
        for port in parts.get("output", ()):
            precision = port.get("precision", "").lower().replace("fp", "f")
            shape = _shape(",".join(dimension.text for dimension in port.iterchildren("dim")))
            op.outputs.append(Tensor(op, IR_PRECISIONS.get(precision, precision), shape))
            tensors[key, port.get("id")] = op.outputs[-1]
        if kind == "Constant":
            op.outputs[0].type = raw["element_type"]
            if (found := data.get(f"{raw['offset']}+{raw['size']}")) is not None:
                op.attributes["data"] = found
            if raw["offset"] in shared:
                op.attributes["storage"] = raw["offset"]
        elif kind == "Parameter":
            op.outputs[0].shape = _shape(raw["shape"]) if "shape" in raw else op.outputs[0].shape
            names = re.split(r"(?<!\\),", parts["output"][0].get("names", ""))
            op.attributes["names"] = [name.replace("\\,", ",") for name in names if name]
        else:
            op.attributes = {name: _attribute(name, text) for name, text in raw.items()}
            # A port of dynamic rank has no dimensions, exactly like a scalar's.
            for tensor in op.outputs if any(not source.static for source in op.inputs) or not op.inputs else ():
                tensor.shape = tensor.shape or None
        for tag in filter(parts.__contains__, IR_BODIES):
            inner = _from_ir(parts[tag], data, shared)
            port_map = parts[IR_BODIES[tag]]
            links = _links(port_map, "input", inputs, inner), _links(port_map, "output", outputs, inner)
            op.bodies.append(Body(list(inner.values()), *links))
    return ops


def _producers_first(net: Any) -> list[Any]:
    """OpenVINO writes the layers in that order, but reads them in any."""
    layers = {layer.get("id"): layer for layer in net.iterfind("layers/layer")}
    edges = [(edge.get("from-layer"), edge.get("to-layer")) for edge in net.iterfind("edges/edge")]
    positions = {key: position for position, key in enumerate(layers)}
    if all(positions[source] < positions[reader] for source, reader in edges):
        return list(layers.values())
    order: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(layers, ()))
    for source, reader in edges:
        order.add(reader, source)
    return [layers[key] for key in order.static_order()]


def _links(port_map: Any, end: str, ports: list[str], inner: dict[str, Op]) -> list[Link]:
    links = []
    for link in port_map.iterfind(end):
        if (port := link.get("external_port_id")) != "-1":
            # Older releases number an If's outputs from 0, and not by the ids of the ports.
            position = ports.index(port) if port in ports else int(port)
            axis = None if link.get("axis") is None else int(link.get("axis"))
            links.append(Link(position, inner[link.get("internal_layer_id")], axis, int(link.get("part_size", 1))))
    return links


def _attribute(name: str, text: str) -> Any:
    if IR_LISTS.fullmatch(name):
        return [_literal(item.strip()) for item in text.split(",") if item.strip()]
    return _literal(text)


@cache
def _literal(text: str) -> Any:
    try:
        return json.loads(text.lower())
    except ValueError:
        return text
