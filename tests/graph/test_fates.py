import numpy as np
import openvino.opset13 as op
import pytest
from networks import conv, data, network, saved, table, weights

from itttrace.graph import model_files
from itttrace.graph.fates import constant_layers, fates
from itttrace.trace.facts import RuntimeLayer
from support import fixture, minilm, onnx_topology


def test_each_convolution_is_found_again_after_batch_norm_was_folded_into_it():
    found = table(onnx_topology("resnet50"), device="CPU").set_index("op")
    convolutions = found[found["type"] == "Convolution"]
    assert (convolutions["fate"] == "executed").all()
    assert convolutions["layer"].nunique() == 53
    # OpenVINO does list the batch norms, and each follows its own convolution.
    for norm in found[found["type"] == "BatchNormInference"].itertuples():
        assert (norm.fate, norm.recovered) == ("fused", False)
        assert found.loc[norm.inputs.split('"')[1], "layer"] == norm.layer
    assert set(found.loc[found["type"] == "Broadcast", "fate"]) == {"folded"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "shape"),
    [(minilm, "[1,16]"), (lambda: fixture("smollm2/openvino_model.xml"), "[1,16]")],
    ids=["minilm", "smollm2"],
)
def test_no_operation_of_a_transformer_is_lost(path, shape):
    found = table(path(), shape=shape, device="CPU")
    assert "unknown" not in set(found["fate"])
    assert found.loc[found["macs"] > 0, "layer"].notna().all()
    projections = found[(found["type"] == "MatMul") & (found["params"] > 10_000)]
    assert projections["layer"].is_unique
    # The pieces of each normalisation end up in one layer.
    roots = found[found["type"] == "Sqrt"]
    means = found[found["type"] == "ReduceMean"]
    assert set(roots["layer"]) == set(means["layer"])


def test_a_duplicate_and_a_needless_reshape_are_removed(tmp_path):
    x = data(1, 8, 16, 16)
    filters = weights(8, 8, 3, 3)
    twins = [op.sigmoid(conv(x, filters, name=f"conv {n}")) for n in (1, 2)]
    same = op.reshape(op.concat(twins, 1), np.int64([1, 16, 16, 16]), False, name="same")
    path = saved(tmp_path, conv(same, weights(8, 16, 3, 3)))
    found = table(path, device="CPU").set_index("op")
    assert sorted(found.loc[["conv 1", "conv 2"], "fate"]) == ["executed", "removed"]
    assert found.loc["same", "fate"] == "removed"


def by_name(*layers):
    return {layer.name: layer for layer in layers}


def test_what_reads_only_constants_is_constant_unless_it_is_state_or_random():
    runtime = by_name(
        RuntimeLayer("x", "Input"),
        RuntimeLayer("bias", "Const"),
        RuntimeLayer("flat", "Reshape", inputs=("bias",)),
        RuntimeLayer("to bf16", "Reorder", inputs=("flat",)),
        RuntimeLayer("state", "MemoryInput", inputs=("bias",)),
        RuntimeLayer("noise", "RandomUniform", inputs=("bias",)),
        RuntimeLayer("sum", "Eltwise", inputs=("x", "to bf16")),
    )
    assert constant_layers(runtime) == {"bias", "flat", "to bf16"}


def test_operations_that_no_layer_lists_are_placed_by_their_neighbours():
    features = conv(data(1, 2, 4, 4), weights(2, 2, 3, 3), name="conv")
    scaled = op.multiply(features, weights(1, 2, 1, 1), name="scale")
    relu = op.relu(scaled, name="relu")
    graph = model_files.from_model(network(op.tanh(relu, name="tanh")))
    runtime = by_name(
        RuntimeLayer("x", "Input"),
        RuntimeLayer("reorder", "Reorder", inputs=("x",)),
        RuntimeLayer("block", "Convolution", fused=("relu",), inputs=("reorder",)),
        RuntimeLayer("tanh", "Eltwise", inputs=("block",)),
    )
    found = fates(graph, runtime)
    assert [one.name for one in found.members["block"]] == ["conv", "scale", "relu"]
    assert [found.of(one) for one in found.members["block"]] == ["executed", "fused", "fused"]
    assert {one.name for one in found.recovered} == {"conv", "scale"}
    assert found.members["reorder"] == []
