import csv
import runpy
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import openvino as ov
import openvino.opset13 as op
import pandas as pd
import pytest
from networks import control_flow, conv, data, quantize, saved, table, totals, weights

from support import EXAMPLE, cli, fixture, minilm, onnx_topology, shared

TOPOLOGIES = [
    "bvlc_alexnet",
    "densenet121",
    "inception_v1",
    "inception_v2",
    "resnet50",
    "shufflenet",
    "squeezenet",
    "vgg19",
    "zfnet512",
]


def test_googlenet_gives_the_table_that_mvncprofile_published(tmp_path):
    with shared("cost/googlenet.csv").open() as file:
        published = [row for row in csv.DictReader(file) if row["kind"] in ("conv", "maxpool")]
    ov.save_model(runpy.run_path(EXAMPLE)["googlenet"](), tmp_path / "net.xml")
    flops = table(tmp_path / "net.xml").set_index("op")["flops"]
    assert len(published) == 57 + 13
    ours = [f"{flops[row['layer']] / 1e6:.3f}" for row in published]
    assert ours == [row["published_mflops"] for row in published]


def onnx_tool_macs(path, inputs=None):
    import onnx_tool

    graph = onnx_tool.Model(str(path)).graph
    graph.shape_infer(inputs)
    graph.profile()
    total = 0
    for node in graph.nodemap.values():
        if node.op_type in ("Conv", "Gemm", "MatMul"):
            total += int(node.macs[0])
            has_bias = len(node.input) == 3
            if has_bias:  # which onnx-tool counts, once for each output
                total -= int(np.prod(graph.tensormap[node.output[0]].get_shape()))
    return total


@pytest.mark.slow
@pytest.mark.parametrize("name", TOPOLOGIES)
def test_multiply_accumulates_equal_those_of_onnx_tool(name):
    ours = totals(onnx_topology(name))
    assert ours["macs"] == onnx_tool_macs(onnx_topology(name))
    assert ours["coverage"] == 1
    assert ours["iops"] == 0


@pytest.mark.slow
def test_minilm_costs_the_same_quantized_but_in_integers():
    names = ("input_ids", "attention_mask", "token_type_ids")
    inputs = {name: np.ones((1, 128), np.int64) for name in names}
    plain = totals(minilm(), "[1,128]")
    quantized = totals(minilm(quantized=True), "[1,128]")
    assert plain["macs"] == quantized["macs"] == onnx_tool_macs(minilm(), inputs)
    assert plain["coverage"] == quantized["coverage"] == 1
    assert plain["params"] == quantized["params"]
    assert quantized["weight_bytes"] == pytest.approx(plain["weight_bytes"] / 4, rel=0.02)
    assert plain["iops"] == 0
    assert quantized["iops"] > 10 * quantized["flops"]


@pytest.mark.parametrize(("name", "published"), [("resnet50", 25.53e6), ("vgg19", 143.667e6)])
def test_parameters_are_those_of_the_open_model_zoo(name, published):
    assert totals(onnx_topology(name))["params"] == pytest.approx(published, rel=0.005)


@pytest.mark.parametrize(("new", "cached"), [(16, 0), (1, 99)])
def test_a_language_model_attends_to_its_cache(new, cached):
    shape = f"[1,{new}],attention_mask[1,{new + cached}]"
    found = totals(fixture("smollm2/openvino_model.xml"), shape)
    # 30 blocks of width 576, with 3 of 9 heads for keys and values.
    # The embedding is also the classifier.
    matrices = 30 * (2 * 576 * 576 + 2 * 576 * 192 + 3 * 576 * 1536) + 49152 * 576
    attention = 30 * 2 * 576 * (new + cached)
    rotation = 32
    assert found["macs"] == new * (matrices + attention + rotation)
    assert found["params"] == matrices + 61 * 576 + rotation
    assert found["coverage"] == 1


def grouped():
    filters = weights(4, 3, 2, 3, 3)
    return op.group_convolution(data(1, 8, 6, 6), filters, [1, 1], [0, 0], [0, 0], [1, 1])


def transposed():
    return op.convolution_backprop_data(data(1, 8, 5, 5), weights(8, 4, 3, 3), [2, 2])


def grouped_and_transposed():
    return op.group_convolution_backprop_data(data(1, 8, 5, 5), weights(2, 4, 3, 2, 2), [2, 2])


def batched():
    return op.matmul(data(2, 3, 7, 5), data(3, 11, 7, name="y"), True, True)


def vector():
    return op.matmul(data(7), weights(7, 3), True, False)


def einsum():
    return op.einsum([data(2, 3, 5), data(2, 5, 7, name="y")], "...ij,...jk->...ik")


def attention():
    query = data(2, 4, 5, 8)
    key = data(2, 4, 9, 8, name="k")
    value = data(2, 4, 9, 3, name="v")
    return op.scaled_dot_product_attention(query, key, value)


def lstm():
    state = [data(2, 2, 6, name=name) for name in "hc"]
    gates = [weights(2, 24, 4), weights(2, 24, 6), weights(2, 24)]
    return op.lstm_sequence(data(2, 7, 4), *state, op.constant([7, 7]), *gates, 6, "bidirectional")


def gru_cell():
    gates = [weights(18, 4), weights(18, 6), weights(18)]
    return op.gru_cell(data(2, 4), data(2, 6, name="h"), *gates, 6)


def mean():
    return op.reduce_mean(data(2, 3, 5), [1, 2])


def layer_norm():
    return op.mvn(data(2, 3, 5), [2], True, 1e-5, "inside_sqrt")


def bilinear():
    return op.interpolate(data(1, 3, 4, 4), np.float32([2, 2]), "linear", "scales", axes=[2, 3])


class Counted(NamedTuple):
    build: Callable
    macs: int = 0
    other: int = 0


BY_HAND = [
    Counted(grouped, macs=12 * 4 * 4 * 2 * 9),
    Counted(transposed, macs=8 * 5 * 5 * 4 * 9),
    Counted(grouped_and_transposed, macs=8 * 5 * 5 * 3 * 4),
    Counted(batched, macs=2 * 3 * 5 * 11 * 7),
    Counted(vector, macs=7 * 3),
    Counted(einsum, macs=2 * 3 * 5 * 7),
    Counted(attention, macs=2 * 4 * 5 * 9 * (8 + 3), other=2 * 4 * 5 * 9 * 7),
    Counted(lstm, macs=2 * 2 * 7 * 4 * 6 * (4 + 6), other=2 * 2 * 7 * 6 * 19),
    Counted(gru_cell, macs=2 * 3 * 6 * (4 + 6), other=2 * 6 * 15),
    Counted(mean, other=30),
    Counted(layer_norm, other=30 * 5),
    Counted(bilinear, other=3 * 8 * 8 * 2 * 4),
]


@pytest.mark.parametrize("case", BY_HAND, ids=lambda case: case.build.__name__)
def test_counts_by_hand(tmp_path, case):
    found = totals(saved(tmp_path, case.build()))
    assert found["macs"] == case.macs
    assert found["flops"] == 2 * case.macs + case.other
    assert found["iops"] == 0
    assert found["coverage"] == 1


def test_an_if_costs_its_dearer_branch_and_a_loop_each_trip(tmp_path):
    ov.save_model(control_flow(), tmp_path / "net.xml", compress_to_fp16=False)
    found = table(tmp_path / "net.xml", shape="x[2,5,8]").set_index("op")
    assert found["macs"].to_dict() == {"choice": 2 * (2 * 5 * 8 * 8), "loop": 5 * (2 * 8 * 3)}
    assert found["params"].to_dict() == {"choice": 3 * 64, "loop": 24}
    assert found.loc["loop", "output_shapes"] == "[2,5,3]"


def compressed(codes, kind, zero_point):
    stored = op.constant(codes, kind)
    point = op.constant(np.full((len(codes), 1), zero_point), kind)
    centred = op.subtract(op.convert(stored, np.float16), op.convert(point, np.float16))
    scale = weights(len(codes), 1, dtype=np.float16)
    return op.convert(op.multiply(centred, scale), np.float32)


@pytest.mark.parametrize(
    ("kind", "bits", "zero"), [(ov.Type.u8, 8, 5), (ov.Type.u4, 4, 5), (ov.Type.i4, 4, -3)]
)
def test_compressed_weights_count_at_their_stored_precision(tmp_path, kind, bits, zero):
    codes = np.tile([zero, 0, 1, 2], (16, 8))
    product = op.matmul(data(3, 32), compressed(codes, kind, zero), False, True)
    found = totals(saved(tmp_path, product))
    assert (found["params"], found["weight_bytes"]) == (512, (512 + 16) * bits // 8 + 16 * 2)
    assert (found["flops"], found["iops"], found["sparsity"]) == (2 * 3 * 512, 0, 0.25)
    assert found["max_memory_bytes"] == 4 * 3 * (32 + 16)


def test_half_precision_weights_take_half_the_bytes(tmp_path):
    product = op.matmul(data(3, 32), weights(32, 16), False, False)
    found = totals(saved(tmp_path, product, half=True))
    assert (found["params"], found["weight_bytes"], found["flops"]) == (512, 1024, 2 * 3 * 512)


def test_a_convolution_is_integer_when_both_its_inputs_are_quantized(tmp_path):
    first = conv(quantize(data(1, 4, 8, 8)), quantize(weights(4, 4, 3, 3), 255), name="both")
    second = conv(first, quantize(weights(4, 4, 3, 3), 255), name="weights")
    found = table(saved(tmp_path, second)).set_index("op")[["flops", "iops", "params"]]
    work = 2 * 4 * 8 * 8 * 36
    assert found.loc["both"].tolist() == [0, work, 144]
    assert found.loc["weights"].tolist() == [work, 0, 144]


def test_shared_weights_count_once_but_equal_fills_do_not_share(tmp_path):
    def parameters(name, first, second):
        hidden = op.matmul(data(1, 32), first, False, False)
        path = saved(tmp_path, op.matmul(hidden, second, False, True), name=name)
        return totals(path)["params"]

    one = weights(32, 32)
    assert parameters("node", one, one) == 1024
    assert parameters("bytes", one, op.constant(one.data.copy())) == 1024
    ones = np.ones((32, 32), np.float32)
    assert parameters("fills", op.constant(ones), op.constant(ones)) == 2048


def test_memory_holds_a_skip_connection_until_it_is_used(tmp_path):
    x = data(1, 100)
    wide = op.relu(op.concat([x, x], 1, name="wide"), name="relu")
    path = saved(tmp_path, op.add(op.reduce_sum(wide, [1], name="sum"), x, name="skip"))
    assert table(path)[["op", "live_bytes"]].values.tolist() == [
        ["wide", 400 + 800],
        ["relu", 400 + 800 + 800],
        ["sum", 400 + 800 + 4],
        ["skip", 400 + 4 + 400],
    ]
    found = totals(path)
    assert found["min_memory_bytes"] == 2000
    assert found["max_memory_bytes"] == 400 + 800 + 800 + 4 + 400


def test_sparsity_can_spare_the_first_convolution_and_the_classifier(tmp_path):
    pruned = np.float32([1, -0.0, 0, 0] * 9).reshape(2, 2, 3, 3)
    features = conv(conv(data(1, 2, 3, 3), weights(2, 2, 3, 3)), pruned)
    flat = op.reshape(features, [1, 18], False)
    path = saved(tmp_path, op.matmul(flat, weights(18, 4), False, False), half=True)
    assert totals(path)["sparsity"] == 27 / (36 + 36 + 72)
    assert totals(path, ignore_first_conv=True)["sparsity"] == 27 / (36 + 72)
    assert totals(path, ignore_first_conv=True, ignore_fc=True)["sparsity"] == 27 / 36


def test_an_operation_without_a_formula_is_unknown_and_named(tmp_path):
    odd = op.bucketize(op.relu(op.exp(data(4, 4))), np.float32([1, 2]), name="odd")
    path = saved(tmp_path, op.relu(odd))
    assert table(path).set_index("op").loc["odd", "flops"] is pd.NA
    found = table(path, "totals")
    assert found.loc[0, ["coverage", "unknown"]].tolist() == [0.75, "Bucketize"]
    assert "Bucketize (1)" in cli("model", path, "--table", "totals").stdout


def test_what_follows_a_data_dependent_shape_is_unknown(tmp_path):
    path = saved(tmp_path, op.abs(op.non_zero(data(4, 4)), name="after"))
    assert table(path).set_index("op").loc["after", ["iops", "output_bytes"]].isna().all()
    assert totals(path)["coverage"] == 0.5
