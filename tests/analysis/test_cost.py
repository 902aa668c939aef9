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

COST = ["flops", "iops", "weight_bytes", "input_bytes", "output_bytes"]
WITHOUT_OPENVINO = "import sys; sys.modules['openvino'] = None; from itttrace.cli import main; sys.exit(main())"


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


def test_the_layers_of_resnet_add_up_to_the_model(resnet):
    layers = itttrace.load(resnet).table("layers")
    assert layers["flops"].sum() == pytest.approx(totals(onnx_topology("resnet50"))["flops"], rel=0.001)
    assert (layers.loc[layers["type"] == "Convolution", "flops"] > 1e7).sum() == 53


def test_a_layer_costs_what_was_fused_into_it(googlenet):
    first = itttrace.load(googlenet).table("layers").set_index("layer").loc["conv1/7x7_s2"]
    outputs, width = 64 * 112 * 112, 4 if first["precision"] == "f32" else 2
    assert first["flops"] == outputs * (2 * 3 * 49 + 1 + 1)
    assert first[["input_bytes", "output_bytes"]].tolist() == [3 * 224 * 224 * width, outputs * width]
    assert first["weight_bytes"] == 64 * 3 * 49 * width + 64 * 4
    moved = first[COST[2:]].sum()
    assert first["intensity"] == pytest.approx(first["flops"] / moved)
    assert first["gflops_per_s"] == pytest.approx(first["flops"] / first["p50_ns"])
    assert first["gbytes_per_s"] == pytest.approx(moved / first["p50_ns"])


def test_looking_up_a_relu_finds_its_convolution(googlenet):
    result = itttrace.load(googlenet)
    assert result.table("ops", name="conv2/3x3/relu")[["fate", "layer"]].values.tolist() == [["fused", "conv2/3x3"]]
    ops, layers = result.table("ops"), result.table("layers")
    assert set(ops["layer"].dropna()) <= set(layers["layer"])
    reorders = layers[layers["type"] == "Reorder"]
    assert len(reorders) and not reorders["flops"].any()
    assert f"{len(reorders)} Reorder" in ops.attrs["notes"][0]


def test_cost_follows_each_calls_shape(lengths):
    result = itttrace.load(lengths)
    layers = result.table("layers").set_index("layer")
    assert layers.loc["project", COST].tolist() == [2 * 20 * 64 * 32, 0, 4 * 64 * 32, 4 * 20 * 64, 4 * 20 * 32]
    assert layers.loc["scores", "flops"] == 2 * 32 * (100 + 100 + 400 + 1600) / 4
    by_shape = result.table("layers", by="shape")
    assert sorted(by_shape.loc[by_shape["layer"] == "scores", "flops"]) == [2 * 32 * n * n for n in (10, 20, 40)]
    assert result.table("scaling")[["input_elements", "count", "macs", "max_memory_bytes"]].values.tolist() == [
        [64 * n, count, 64 * 32 * n + 32 * n * n, 4 * (96 * n + n * n)] for n, count in ((10, 2), (20, 1), (40, 1))
    ]


def test_a_quantized_convolution_counts_integer_operations(tmp_path):
    path = saved(tmp_path, conv(quantize(data(1, 16, 8, 8)), quantize(weights(16, 16, 3, 3), 255), name="conv"))
    layers = traced(tmp_path, EXAMPLE, path, "--runs", 2).table("layers")
    assert layers.loc[layers["type"] == "Convolution", COST[:4]].values.tolist() == [
        [0, 2 * 1024 * 144, 16 * 144, 1024]
    ]


def test_a_model_file_supplies_the_cost_of_a_run_that_recorded_no_graph(resnet, tmp_path):
    bare = shutil.copytree(resnet, tmp_path / "bare")
    shutil.rmtree(bare / "facts")
    without = itttrace.load(bare).table("layers")
    assert without[COST].isna().all(axis=None)
    assert any("--model" in note for note in without.attrs["notes"])
    supplied = itttrace.load(bare, model=onnx_topology("resnet50")).table("layers").set_index("layer")
    recorded = itttrace.load(resnet).table("layers").set_index("layer")
    pd.testing.assert_frame_equal(supplied[COST].sort_index(), recorded[COST].sort_index())


def test_without_openvino_a_dynamic_model_has_times_and_a_static_one_also_its_cost(lengths, googlenet):
    def report(result, form):
        command = [sys.executable, "-c", WITHOUT_OPENVINO, "report", result, "--table", "layers", "--format", form]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    assert "OpenVINO cannot be imported" in report(lengths, "text")
    assert pd.read_csv(io.StringIO(report(lengths, "csv")))["total_ns"].gt(0).all()
    assert report(googlenet, "csv") == cli("report", googlenet, "--table", "layers", "--format", "csv").stdout


def test_an_embedding_reads_only_the_rows_that_it_picks(tmp_path):
    path = saved(tmp_path, op.gather(weights(1000, 16), data(5, dtype=np.int32), 0, name="embedding"))
    layers = traced(tmp_path, EXAMPLE, path, "--runs", 2).table("layers").set_index("layer")
    assert layers.loc["embedding", "weight_bytes"] == 5 * 16 * 4


def test_a_window_has_the_cost_of_its_own_calls(lengths):
    result = itttrace.load(lengths)
    last = result.table("inferences")["start_ns"].iloc[-1]
    assert result.table("layers", start_ns=last).set_index("layer").loc["scores", "flops"] == 2 * 32 * 40 * 40


def test_the_layers_of_a_body_count_with_their_if_or_loop(tmp_path):
    ov.save_model(control_flow(batch=2), tmp_path / "net.xml")
    layers = traced(tmp_path, EXAMPLE, tmp_path / "net.xml", "--runs", 2).table("layers")
    assert layers["flops"].sum() == totals(tmp_path / "net.xml")["flops"]
    assert layers.attrs["notes"] == []
