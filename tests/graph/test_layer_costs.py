"""Costs on runtime graphs written by hand, so that no CPU needs to have these precisions."""

import pytest
from networks import conv, data, network, weights

from itttrace.graph import model_files
from itttrace.graph.fates import fates
from itttrace.graph.layer_costs import layer_costs
from itttrace.graph.propagation import propagate
from itttrace.trace.facts import RuntimeLayer

IMAGE = (1, 3, 8, 8)
FILTERS = (4, 3, 3, 3)
FEATURES = (1, 4, 8, 8)


def convolution_cost(activations, filters, bias):
    """Of a convolution whose ports have these precisions in the runtime graph."""
    graph = model_files.from_model(network(conv(data(*IMAGE), weights(*FILTERS), name="conv")))
    layers = [
        RuntimeLayer("x", "Input"),
        RuntimeLayer("filters", "Const"),
        RuntimeLayer("bias", "Const"),
        RuntimeLayer("converted bias", "Reorder", inputs=("bias",)),
        RuntimeLayer(
            "conv",
            "Convolution",
            inputs=("x", "filters", "converted bias"),
            input_shapes=(IMAGE, FILTERS, (4,)),
            input_precisions=(activations, filters, bias),
            output_shapes=(FEATURES,),
            output_precisions=(activations,),
        ),
    ]
    runtime = {layer.name: layer for layer in layers}
    found = layer_costs(graph, propagate(graph, {}), runtime, fates(graph, runtime))
    assert "converted bias" not in found
    return found["conv"]


@pytest.mark.parametrize(("precision", "width"), [("f32", 4), ("bf16", 2), ("f16", 2)])
def test_f32_weights_are_read_at_the_precision_of_the_kernel(precision, width):
    cost = convolution_cost(activations=precision, filters="f32", bias=precision)
    assert cost.weight_bytes == (4 * 27 + 4) * width
    assert cost.input_bytes == 3 * 64 * width
    assert cost.output_bytes == 4 * 64 * width
    assert (cost.flops, cost.iops) == (2 * 4 * 64 * 27, 0)


@pytest.mark.parametrize(("filters", "bits"), [("f16", 16), ("u8", 8), ("u4", 4)])
@pytest.mark.parametrize("activations", ["f32", "bf16"])
def test_compressed_weights_and_a_bias_are_read_as_they_are(activations, filters, bits):
    cost = convolution_cost(activations, filters, bias="f32")
    assert cost.weight_bytes == 4 * 27 * bits // 8 + 4 * 4
