"""A compiled model's runtime graph, as `openvino.serialize` and benchmark_app write it."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path

from lxml import etree

from itttrace.errors import Error
from itttrace.sources import markup
from itttrace.trace.facts import RuntimeLayer

PORT_PRECISIONS = {
    "fp64": "f64",
    "fp32": "f32",
    "fp16": "f16",
    "bool": "boolean",
    "bin": "u1",
    "unspecified": "",
}


def read(path: Path) -> dict[str, RuntimeLayer]:
    """By name, in execution order."""
    net = markup.parse(path)
    nodes = {node.get("id", ""): node for node in net.iterfind("layers/layer")}
    try:
        inputs = _inputs(net, nodes)
        in_order = sorted(nodes, key=lambda key: _execution_order(nodes[key]))
        layers = [_layer(nodes[key], inputs.get(key, ())) for key in in_order]
    except (KeyError, ValueError):
        raise Error(f"{path} is a damaged execution graph: copy it again") from None
    return {layer.name: layer for layer in layers}


def _inputs(net: etree._Element, nodes: dict[str, etree._Element]) -> dict[str, tuple[str, ...]]:
    """For each node's id, the names of the nodes that feed it, by port."""
    feeds = defaultdict(list)
    for edge in net.iterfind("edges/edge"):
        source = nodes[edge.get("from-layer", "")]
        port = int(edge.get("to-port", "0"))
        feeds[edge.get("to-layer", "")].append((port, _name(source)))
    return {key: tuple(name for _, name in sorted(fed)) for key, fed in feeds.items()}


def _execution_order(node: etree._Element) -> int:
    data = node.find("data")
    order = "" if data is None else data.get("execOrder", "")
    return int(order) if order.isdigit() else 0


def _layer(node: etree._Element, inputs: tuple[str, ...]) -> RuntimeLayer:
    name = _name(node)
    data = _data(node)
    precision = data.get("runtimePrecision", "")
    input_ports = node.findall("input/port")
    output_ports = node.findall("output/port")
    return RuntimeLayer(
        name=name,
        type=node.get("type", ""),
        kernel=data.get("primitiveType", ""),
        precision="" if precision in ("dynamic", "undefined") else precision,
        fused=_split(data.get("originalLayersNames", ""), name),
        inputs=inputs,
        input_shapes=tuple(map(_shape, input_ports)),
        input_precisions=tuple(map(_precision, input_ports)),
        output_shapes=tuple(map(_shape, output_ports)),
        output_precisions=tuple(map(_precision, output_ports)),
    )


def _name(node: etree._Element) -> str:
    return markup.exact(node.get("name", ""))


def _data(node: etree._Element) -> dict[str, str]:
    data = node.find("data")
    if data is None:
        return {}
    return {str(key): markup.exact(str(value)) for key, value in data.items()}


def _split(originals: str, own_name: str) -> tuple[str, ...]:
    """The list is joined by commas, which a name may hold too. Only the layer's own is known."""
    protected = originals.replace(own_name, own_name.replace(",", "\0"))
    return tuple(name.replace("\0", ",") for name in protected.split(",") if name)


def _shape(port: etree._Element) -> tuple[int, ...]:
    return tuple(int(dimension.text or -1) for dimension in port if dimension.tag == "dim")


def _precision(port: etree._Element) -> str:
    precision = port.get("precision", "").lower()
    return PORT_PRECISIONS.get(precision, precision)
