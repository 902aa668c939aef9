import shutil

import pytest

import itttrace
from support import traced

FUSED = """
import numpy as np
import openvino as ov
from openvino import opset13 as ops

x = ops.parameter([1, 16, 56, 56], np.float32)
y = ops.convolution(x, np.full((16, 16, 3, 3), 0.01, np.float32), [1, 1], [1, 1], [1, 1], [1, 1])
y.set_friendly_name("/block/conv/Conv")
y = ops.hswish(y)
y.set_friendly_name("/block/act/HardSwish")
y = ops.reduce_mean(y, np.array([2, 3]), False)
ov.Core().compile_model(ov.Model(y, [x], "block"), "CPU")(np.ones(x.shape, np.float32))
"""


@pytest.fixture(scope="module")
def fused(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fused")
    (folder / "fused.py").write_text(FUSED)
    traced(folder, folder / "fused.py")
    return folder / "result"


def found(directory, name):
    return itttrace.load(directory).table("layers", name=name)["layer"].tolist()


@pytest.mark.parametrize("name", ["HardSwish", "*/act/*", "HSwish", "hswish"])
def test_a_layer_is_found_by_the_name_or_type_of_an_operation_in_it(fused, name):
    assert found(fused, name) == ["/block/conv/Conv"]


def test_without_the_graph_only_names_are_known(fused, tmp_path):
    bare = shutil.copytree(fused, tmp_path / "bare", ignore=shutil.ignore_patterns("*.graph"))
    assert found(bare, "HardSwish") == ["/block/conv/Conv"]
    assert found(bare, "HSwish") == []
