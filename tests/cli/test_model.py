import json

import onnx
import openvino.opset13 as op
import pytest
from networks import conv, data, saved, weights

from support import cli, onnx_topology, refusal


@pytest.fixture
def net(tmp_path):
    x = conv(data(1, 3, 8, 8), weights(4, 3, 3, 3), name="conv")
    pooled = op.max_pool(x, [1, 1], [1, 1], [0, 0], [0, 0], kernel_shape=[2, 2])
    pooled.set_friendly_name("pool")
    flat = op.reshape(pooled.output(0), [1, 196], False, name="flat")
    return saved(tmp_path, op.matmul(flat, weights(196, 2), False, False, name="fc"))


def test_text_has_every_operation_and_the_totals_in_units_that_adapt(net):
    lines = [line.split() for line in cli("model", net).stdout.splitlines() if line]
    rows = {words[0]: " ".join(words) for words in lines}
    assert "[1,4,8,8] 13.8 k 108 432 B" in rows["conv"]
    assert "[1,4,7,7] 784 0" in rows["pool"]
    assert rows["net"].endswith("100.0%")
    assert "0.000000784 G" in cli("model", net, "--unit", "GFLOPs").stdout


@pytest.mark.slow
def test_json_is_one_table_at_another_shape_too(tmp_path):
    path = saved(tmp_path, conv(data(1, 3, 8, 8), weights(4, 3, 3, 3), name="conv"))
    (row,) = json.loads(cli("model", path, "--shape", "x[2,3,10,10]", "--format", "json").stdout)
    assert row["macs"] == 800 * 27
    assert row["output_shapes"] == "[2,4,10,10]"
    assert row["inputs"] == '["x"]'
    assert row["fate"] is None
    assert "smaller --shape" in refusal("model", path, "--shape", "[2000000000,3,2000000000,9]")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("column", "expected"),
    [("flops", ["conv", "pool", "fc", "flat"]), ("op", ["conv", "fc", "flat", "pool"])],
)
def test_figures_are_sorted_largest_first_and_names_in_their_order(net, column, expected):
    rows = json.loads(cli("model", net, "--sort", column, "--format", "json").stdout)
    assert [row["op"] for row in rows] == expected


def test_a_dynamic_model_names_its_inputs(tmp_path):
    path = saved(tmp_path, op.add(data(-1, -1, name="ids"), data(-1, 7, name="mask")))
    line = refusal("model", path)
    assert all(part in line for part in ("ids[?,?]", "mask[?,7]", "--shape"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--shape", "xx[1,3,8,8]"], "no input 'xx': the nearest are x"),
        (["--shape", "[1,3,8]"], "needs 4 dimensions"),
        (["--shape", "[1,5,8,8]"], "Convolution 'conv' gets [1,5,8,8]"),
        (["--shape", "[1,3,9,9]"], "Reshape 'flat'"),
        (["--shape", "[1,3,-1,8]"], "whole number"),
        (["--shape", "[0,3,8,8]"], "at least 1"),
        (["-d", "CUP"], "no device 'CUP' here: choose from CPU"),
        (["-d", "HETRO:CPU"], "the nearest are HETERO"),
        (["--name", "poll"], "the nearest are pool"),
        (["--sort", "flop"], "the nearest are flops"),
    ],
)
def test_bad_options_get_one_line(net, arguments, said):
    assert said in refusal("model", net, *arguments)


@pytest.mark.slow
def test_damaged_files_get_one_line(net, tmp_path):
    stored = net.with_suffix(".bin")
    stored.write_bytes(stored.read_bytes()[:100])
    assert "net.bin is too short" in refusal("model", net)
    stored.unlink()
    assert "net.bin is missing" in refusal("model", net)
    net.write_text(net.read_text()[:500])
    assert "corrupt" in refusal("model", net)
    cut = tmp_path / "cut.onnx"
    cut.write_bytes(onnx_topology("resnet50").read_bytes()[:9000])
    assert "corrupt" in refusal("model", cut)


@pytest.mark.slow
def test_an_operation_that_openvino_does_not_know_is_named(net, tmp_path):
    net.write_text(net.read_text().replace('type="MaxPool"', 'type="MaxPoll"'))
    line = refusal("model", net)
    assert all(name in line for name in ("MaxPoll", "MaxPool"))
    model = onnx.load(onnx_topology("squeezenet"))
    relu = next(node for node in model.graph.node if node.op_type == "Relu")
    relu.op_type = "Sparkle"
    onnx.save(model, tmp_path / "custom.onnx")
    assert "Sparkle" in refusal("model", tmp_path / "custom.onnx")
