import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest

from itttrace.old_analysis.stages import STAGES
from itttrace.render.palette import stage_colour, type_colour

# Linear RGB as seen with each kind of dichromacy: Machado, Oliveira and Fernandes (2009), at severity 1.
VISION = {
    "normal": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
XYZ = np.array([[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]])  # relative to white
TOGETHER = [
    list(map(stage_colour, STAGES)),
    list(map(type_colour, ["Convolution", "FullyConnected", "Pooling", "Reorder", "Lrn", "Eltwise", "Softmax"])),
    list(map(type_colour, ["FullyConnected", "MatMul", "Subgraph", "MVN", "Softmax", "Transpose", "Convert"])),
    list(map(type_colour, ["FullyConnected", "ScaledDotProductAttention", "RMS", "RoPE", "Eltwise", "Gather"])),
]


def lab(colour, vision):
    linear = (np.array(list(bytes.fromhex(colour[1:]))) / 255) ** 2.2
    x, y, z = np.cbrt(XYZ @ (vision @ linear).clip(0, 1))
    return np.array([116 * y, 500 * (x - y), 200 * (y - z)])


@pytest.mark.parametrize("vision", VISION)
def test_colours_that_appear_together_stay_apart(vision):
    for first, second in (pair for colours in TOGETHER for pair in combinations(colours, 2)):
        assert np.linalg.norm(lab(first, VISION[vision]) - lab(second, VISION[vision])) > 10, (first, second)


def test_an_unknown_type_has_the_same_colour_in_every_process():
    program = "from itttrace.render.palette import *; print(*(type_colour(f'Custom{n}') for n in range(9)))"
    said = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert said.split() == [type_colour(f"Custom{n}") for n in range(9)]
