import numpy as np
import openvino.opset13 as op
import pytest
from networks import conv, data, saved, table, weights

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
    assert set(found.loc[found["type"] == "Sqrt", "layer"]) == set(found.loc[found["type"] == "ReduceMean", "layer"])


def test_a_duplicate_and_a_needless_reshape_are_removed(tmp_path):
    x, filters = data(1, 8, 16, 16), weights(8, 8, 3, 3)
    twins = [op.sigmoid(conv(x, filters, name=f"conv {n}")) for n in (1, 2)]
    same = op.reshape(op.concat(twins, 1), np.int64([1, 16, 16, 16]), False, name="same")
    found = table(saved(tmp_path, conv(same, weights(8, 16, 3, 3))), device="CPU").set_index("op")
    assert sorted(found.loc[["conv 1", "conv 2"], "fate"]) == ["executed", "removed"]
    assert found.loc["same", "fate"] == "removed"
