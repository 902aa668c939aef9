import io
import shutil
import subprocess
import sys

import numpy as np
import openvino as ov
import openvino.opset13 as op
import pandas as pd
import pytest
from networks import control_flow, conv, data, quantize, saved, totals, weights

import itttrace
from support import EXAMPLE, cli, onnx_topology, traced

BYTES = ["weight_bytes", "input_bytes", "output_bytes"]
COST = ["flops", "iops", *BYTES]
ELEMENT_BYTES = {"f32": 4, "bf16": 2}
F32 = ELEMENT_BYTES["f32"]
WITHOUT_OPENVINO = """
import sys
sys.modules["openvino"] = None
from itttrace.cli import main
sys.exit(main())
"""


@pytest.fixture(scope="module")
def resnet(tmp_path_factory):
    directory = tmp_path_factory.mktemp("resnet")
    traced(directory, EXAMPLE, onnx_topology("resnet50"), "--runs", 2)
    return directory / "result"


@pytest.fixture(scope="module")
def lengths(tmp_path_factory):
    directory = tmp_path_factory.mktemp("lengths")
    traced(directory, "sequence_lengths.py", 10, 10, 20, 40)
    return directory / "result"


def layers_in_f32(path):
    """The layers of a model file that ran twice, by name."""
    result = traced(path.parent, "plain_loop.py", path, 2, "--f32")
    return result.table("layers").set_index("layer")


@pytest.mark.slow
def test_the_layers_of_resnet_add_up_to_the_model(resnet):
    layers = itttrace.load(resnet).table("layers")
    whole_model = totals(onnx_topology("resnet50"))
    assert layers["flops"].sum() == pytest.approx(whole_model["flops"], rel=0.001)
    assert len(layers.query("type == 'Convolution' and flops > 1e7")) == 53


def test_a_layer_costs_what_was_fused_into_it(googlenet):
    first = itttrace.load(googlenet).table("layers").set_index("layer").loc["conv1/7x7_s2"]
    outputs = 64 * 112 * 112
    assert first["flops"] == outputs * (2 * 3 * 7 * 7 + 1 + 1)  # with the bias and the ReLU

    element_bytes = ELEMENT_BYTES[first["precision"]]
    assert first["input_bytes"] == 3 * 224 * 224 * element_bytes
    assert first["output_bytes"] == outputs * element_bytes

    moved = first[BYTES].sum()
    assert first["intensity"] == pytest.approx(first["flops"] / moved)
    assert first["gflops_per_s"] == pytest.approx(first["flops"] / first["p50_ns"])
    assert first["gbytes_per_s"] == pytest.approx(moved / first["p50_ns"])


def test_the_weights_of_a_layer_include_its_fused_bias(tmp_path):
    x = conv(data(1, 3, 32, 32), weights(64, 3, 7, 7), name="conv")
    x = op.add(x, weights(1, 64, 1, 1))
    layers = layers_in_f32(saved(tmp_path, op.relu(x)))
    assert layers.loc["conv", "weight_bytes"] == (64 * 3 * 7 * 7 + 64) * F32


def test_looking_up_a_relu_finds_its_convolution(googlenet):
    result = itttrace.load(googlenet)
    (relu,) = result.table("ops", name="conv2/3x3/relu").itertuples()
    assert relu.fate == "fused"
    assert relu.layer == "conv2/3x3"

    ops = result.table("ops")
    layers = result.table("layers")
    assert set(ops["layer"].dropna()) <= set(layers["layer"])

    reorders = layers[layers["type"] == "Reorder"]
    assert len(reorders)
    assert not reorders["flops"].any()
    assert f"{len(reorders)} Reorder" in result._table("ops").notes[0]


def test_cost_is_the_mean_over_the_calls_shapes(lengths):
    layers = itttrace.load(lengths).table("layers").set_index("layer")
    mean_length = 20
    assert layers.loc["project", COST].to_dict() == {
        "flops": 2 * mean_length * 64 * 32,
        "iops": 0,
        "weight_bytes": 64 * 32 * F32,
        "input_bytes": mean_length * 64 * F32,
        "output_bytes": mean_length * 32 * F32,
    }
    assert layers.loc["scores", "flops"] == 2 * 32 * (100 + 100 + 400 + 1600) / 4


def test_cost_follows_each_calls_shape(lengths):
    result = itttrace.load(lengths)
    scores = result.table("layers", by="shape").query("layer == 'scores'")
    assert sorted(scores["flops"]) == [2 * 32 * length**2 for length in (10, 20, 40)]

    scaling = result.table("scaling")
    assert list(scaling["count"]) == [2, 1, 1]
    for row, length in zip(scaling.itertuples(), (10, 20, 40), strict=True):
        assert row.input_elements == 64 * length
        assert row.macs == 64 * 32 * length + 32 * length**2
        assert row.max_memory_bytes == (96 * length + length**2) * F32


def test_a_quantized_convolution_counts_integer_operations(tmp_path):
    image = quantize(data(1, 16, 8, 8))
    filters = quantize(weights(16, 16, 3, 3), 255)
    layers = layers_in_f32(saved(tmp_path, conv(image, filters, name="conv")))
    (convolution,) = layers.query("type == 'Convolution'").itertuples()
    assert convolution.flops == 0
    assert convolution.iops == 2 * 1024 * 144
    assert convolution.weight_bytes == 16 * 144
    assert convolution.input_bytes == 1024


def test_a_model_file_supplies_the_cost_of_a_run_that_recorded_no_graph(resnet, tmp_path):
    def costs(result):
        return result.table("layers").set_index("layer")[COST].sort_index()

    bare = shutil.copytree(resnet, tmp_path / "bare")
    shutil.rmtree(bare / "facts")
    without = itttrace.load(bare)._table("layers")
    assert without.frame[COST].isna().all(axis=None)
    assert any("--model" in note for note in without.notes)

    supplied = itttrace.load(bare, model=onnx_topology("resnet50"))
    pd.testing.assert_frame_equal(costs(supplied), costs(itttrace.load(resnet)))


def layers_command(result, form):
    return ["report", result, "--table", "layers", "--format", form]


def layers_without_openvino(result, form):
    command = [sys.executable, "-c", WITHOUT_OPENVINO, *layers_command(result, form)]
    return subprocess.check_output(command, text=True)


@pytest.mark.slow
def test_without_openvino_a_dynamic_model_has_times(lengths):
    assert "OpenVINO cannot be imported" in layers_without_openvino(lengths, "text")
    layers = pd.read_csv(io.StringIO(layers_without_openvino(lengths, "csv")))
    assert layers["total_ns"].gt(0).all()


@pytest.mark.slow
def test_without_openvino_a_static_model_has_its_cost_too(googlenet):
    with_openvino = cli(*layers_command(googlenet, "csv")).stdout
    assert layers_without_openvino(googlenet, "csv") == with_openvino


def test_an_embedding_reads_only_the_rows_that_it_picks(tmp_path):
    rows = op.gather(weights(1000, 16), data(5, dtype=np.int32), 0, name="embedding")
    layers = layers_in_f32(saved(tmp_path, rows))
    assert layers.loc["embedding", "weight_bytes"] == 5 * 16 * F32


def test_a_window_has_the_cost_of_its_own_calls(lengths):
    result = itttrace.load(lengths)
    last = result.table("inferences")["start_ns"].iloc[-1]
    layers = result.table("layers", start_ns=last).set_index("layer")
    assert layers.loc["scores", "flops"] == 2 * 32 * 40 * 40


def test_the_layers_of_a_body_count_with_their_if_or_loop(tmp_path):
    path = tmp_path / "net.xml"
    ov.save_model(control_flow(batch=2), path)
    layers = traced(tmp_path, EXAMPLE, path, "--runs", 2)._table("layers")
    assert layers.frame["flops"].sum() == totals(path)["flops"]
    assert layers.notes == []
