import numpy as np
import pytest

from itttrace.render.html.layout import HEIGHT, WIDTH, layout
from support import slow

MASK = 0
BLOCK = 20  # operations


def transformer(size):
    """A chain of blocks, each with a residual connection, and the mask as an input."""
    inputs = [[], []]
    for node in range(len(inputs), size):
        sources = [node - 1]
        if node % BLOCK == 5:
            sources.append(MASK)
        if node % BLOCK == 0:
            sources.append(node - BLOCK + 1)
        inputs.append(sources)
    return inputs


ONE_NODE = [[]]
SAME_INPUT_TWICE = [[], [0, 0]]
FAN = [[]] + [[0]] * 700
DENSE = [list(range(max(node - 30, 0), node)) for node in range(400)]


@pytest.mark.parametrize(
    "inputs", [ONE_NODE, SAME_INPUT_TWICE, FAN, transformer(6000), slow(DENSE)], ids=len
)
def test_nodes_lie_apart_and_every_edge_points_down(inputs):
    found = layout(inputs)
    x, y = np.array(found.centres).T
    for centre in found.centres:
        overlapping = (abs(x - centre.x) < WIDTH) & (abs(y - centre.y) < HEIGHT)
        assert np.count_nonzero(overlapping) == 1
    assert x.min() >= WIDTH / 2
    assert x.max() + WIDTH / 2 <= found.width
    assert y.max() < found.height

    edges = {(source, node) for node, sources in enumerate(inputs) for source in sources}
    assert {*found.routes, *found.far} == edges
    assert all(y[edge.source] < y[edge.target] for edge in found.routes)
    assert not any(edge.target == edge.source + 1 for edge in found.far)
