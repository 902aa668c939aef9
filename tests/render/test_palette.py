import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest

from itttrace.render.palette import stage_colour, type_colour
from itttrace.vocabulary import STAGES

# Linear RGB as seen with each kind of dichromacy, at severity 1.
# From Machado, Oliveira and Fernandes (2009).
VISION = {
    "normal": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
# Relative to white.
XYZ = np.array([[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]])
TYPES_OF_ONE_MODEL = [
    ["Convolution", "FullyConnected", "Pooling", "Reorder", "Lrn", "Eltwise", "Softmax"],
    ["FullyConnected", "MatMul", "Subgraph", "MVN", "Softmax", "Transpose", "Convert"],
    ["FullyConnected", "ScaledDotProductAttention", "RMS", "RoPE", "Eltwise", "Gather"],
]
PRINT_COLOURS = """
from itttrace.render.palette import type_colour
print(*(type_colour(f"Custom{n}") for n in range(9)))
"""


def lab(colour, vision):
    rgb = np.array(list(bytes.fromhex(colour.removeprefix("#")))) / 255
    seen = (VISION[vision] @ rgb**2.2).clip(0, 1)
    x, y, z = np.cbrt(XYZ @ seen)
    return np.array([116 * y, 500 * (x - y), 200 * (y - z)])


@pytest.mark.parametrize("vision", VISION)
def test_colours_that_appear_together_stay_apart(vision):
    together = [map(stage_colour, STAGES)]
    together += [map(type_colour, types) for types in TYPES_OF_ONE_MODEL]
    for colours in together:
        for first, second in combinations(colours, 2):
            distance = np.linalg.norm(lab(first, vision) - lab(second, vision))
            assert distance > 10, (first, second)


def test_an_unknown_type_has_the_same_colour_in_every_process():
    said = subprocess.check_output([sys.executable, "-c", PRINT_COLOURS], text=True)
    assert said.split() == [type_colour(f"Custom{n}") for n in range(9)]
