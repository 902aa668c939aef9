"""A compiled model's runtime graph, as `openvino.serialize` and benchmark_app write it."""

from __future__ import annotations

from pathlib import Path

from lxml import etree

from itttrace.errors import Error
from itttrace.sources import markup
from itttrace.trace.facts import RuntimeLayer

PORT_PRECISIONS = {"fp64": "f64", "fp32": "f32", "fp16": "f16", "bool": "boolean", "bin": "u1", "unspecified": ""}


def read(path: Path) -> dict[str, RuntimeLayer]:
    """By name, in execution order."""
    net = markup.parse(path)
    nodes = {node.get("id"): node for node in net.iterfind("layers/layer")}
    feeds: dict[str | None, list[tuple[int, str]]] = {}
    try:
        for edge in net.iterfind("edges/edge"):
            source = markup.exact(nodes[edge.get("from-layer")].get("name", ""))
            feeds.setdefault(edge.get("to-layer"), []).append((int(edge.get("to-port", "0")), source))
        layers = [_layer(node, tuple(name for _, name in sorted(feeds.get(key, ())))) for key, node in nodes.items()]
    except (KeyError, ValueError):
        raise Error(f"{path} is a damaged execution graph: copy it again") from None
    return {layer.name: layer for _, layer in sorted(layers, key=lambda pair: pair[0])}


def _layer(node: etree._Element, inputs: tuple[str, ...]) -> tuple[int, RuntimeLayer]:
    found = node.find("data")
    data = {} if found is None else {str(key): markup.exact(str(value)) for key, value in found.items()}
    order, originals = data.get("execOrder", ""), data.get("originalLayersNames", "")
    name = markup.exact(node.get("name", ""))
    taken, given = node.findall("input/port"), node.findall("output/port")
    return int(order) if order.isdigit() else 0, RuntimeLayer(
        name=name,
        type=node.get("type", ""),
        kernel=data.get("primitiveType", ""),
        precision=data.get("runtimePrecision", "").replace("dynamic", "").replace("undefined", ""),
        fused=_split(originals, name),
        inputs=inputs,
        input_shapes=tuple(map(_shape, taken)),
        input_precisions=tuple(map(_precision, taken)),
        output_shapes=tuple(map(_shape, given)),
        output_precisions=tuple(map(_precision, given)),
    )


def _split(originals: str, own_name: str) -> tuple[str, ...]:
    """The list is joined by commas, which a name may hold too; the layer's own name is the one that we can protect."""
    protected = originals.replace(own_name, own_name.replace(",", "\0"))
    return tuple(name.replace("\0", ",") for name in protected.split(",") if name)


def _shape(port: etree._Element) -> tuple[int, ...]:
    return tuple(int(dimension.text or -1) for dimension in port if dimension.tag == "dim")


def _precision(port: etree._Element) -> str:
    precision = port.get("precision", "").lower()
    return PORT_PRECISIONS.get(precision, precision)
