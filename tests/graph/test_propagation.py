from unittest.mock import Mock

import numpy as np
import openvino.opset13 as op
import pytest
from hypothesis import given
from hypothesis import strategies as st
from networks import conv, data, network, weights

from itttrace import Error
from itttrace.graph import model_files, shapes, sweep
from itttrace.graph.propagation import propagate
from support import fixture, minilm


def graph_of(*outputs):
    return model_files.from_model(network(*outputs))


def pyramid():
    """Strides round down, and the size of the result is computed in floating point."""
    x = data(-1, 3, -1, -1)
    size = op.convert(op.gather(op.shape_of(x), [2, 3], 0), np.float32)
    target = op.convert(op.floor(op.multiply(size, np.float32(0.3))), np.int64)
    halved = conv(x, weights(4, 3, 3, 3), stride=2)
    return op.interpolate(halved, target, "nearest", "sizes", axes=[2, 3])


def test_shapes_are_those_of_openvinos_own_reshape():
    graph = model_files.load(minilm(quantized=True))
    sizes = propagate(graph, shapes.resolve(graph, "[3,17]"))
    model = graph.model.clone()
    model.reshape({port.any_name: [3, 17] for port in model.inputs})
    theirs = {node.get_friendly_name(): tuple(node.get_output_shape(0)) for node in model.get_ops()}
    assert {one.name: sizes[one.outputs[0]] for one in graph.ops}.items() >= theirs.items()


def test_shapes_follow_floating_point_arithmetic():
    graph = graph_of(pyramid())
    result = graph.ops[-1].inputs[0]
    assert propagate(graph, {"x": (2, 3, 50, 101)})[result] == (2, 4, 15, 30)


def at(sizes, call):
    """One call's part of a sweep."""

    def dimension(size):
        return size[call] if np.ndim(size) else size

    return {key: tuple(map(dimension, shape)) for key, shape in sizes.items()}


PYRAMID = graph_of(pyramid())
BATCH_AND_STEP = st.tuples(st.integers(1, 2), st.integers(0, 12))


@given(st.integers(4, 40), st.integers(1, 20), st.lists(BATCH_AND_STEP, min_size=1))
def test_a_sweep_gives_what_each_shape_gives_alone(start, stride, steps):
    calls = [{"x": (batch, 3, 32, start + stride * step)} for batch, step in dict.fromkeys(steps)]
    swept = sweep.sweep(PYRAMID, calls)
    for position, call in enumerate(calls):
        assert at(swept, position) == propagate(PYRAMID, call)


def test_a_thousand_tokens_need_only_a_few_propagations(monkeypatch):
    graph = model_files.load(fixture("smollm2/openvino_model.xml"))
    decoding = [f"[1,1],attention_mask[1,{length}]" for length in range(10, 1010)]
    calls = [shapes.resolve(graph, text) for text in ("[1,9]", *decoding)]
    watched = Mock(wraps=propagate)
    monkeypatch.setattr(sweep, "propagate", watched)
    swept = sweep.sweep(graph, calls)
    assert 0 < watched.call_count < 10
    for position in (0, 333):
        assert at(swept, position) == propagate(graph, calls[position])


TWO_INPUTS = graph_of(op.add(data(-1, -1, name="gpu_0/a:0"), data(-1, -1, name="mask")))


@pytest.mark.parametrize(
    "text",
    [
        "[1,128]",
        "1,128",
        "(1, 128)",
        "1x128",
        " gpu_0/a:0 [1, 128] , mask[1,128],",
        "mask[1,128],[1,128]",
    ],
)
def test_spellings_of_a_shape(text):
    assert shapes.resolve(TWO_INPUTS, text) == {"gpu_0/a:0": (1, 128), "mask": (1, 128)}


@given(st.text("mask[],1?-. x", max_size=24))
def test_any_text_is_a_shape_or_one_line_of_refusal(text):
    try:
        assert all(len(shape) == 2 for shape in shapes.resolve(TWO_INPUTS, text).values())
    except Error as error:
        assert "\n" not in str(error)
