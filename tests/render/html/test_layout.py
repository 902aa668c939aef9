from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from itttrace.render.html.layout import HEIGHT, WIDTH, layout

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


@st.composite
def graphs(draw):
    size = draw(st.integers(1, 40))
    return [[], *(draw(st.lists(st.integers(0, node - 1), max_size=3)) for node in range(1, size))]


def check(inputs):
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
    return found


@pytest.mark.parametrize(
    "inputs", [ONE_NODE, SAME_INPUT_TWICE, FAN, transformer(6000), DENSE], ids=len
)
def test_nodes_lie_apart_and_every_edge_points_down(inputs):
    check(inputs)


@given(graphs())
def test_an_edge_joins_its_nodes_and_touches_no_other(inputs):
    found = check(inputs)
    x, y = np.array(found.centres).T
    for (source, target), route in found.routes.items():
        assert route[0] == (x[source], y[source] + HEIGHT / 2)
        assert route[-1] == (x[target], y[target] - HEIGHT / 2)
        for start, end in pairwise(route[::3]):  # a curve stays in the box of its ends
            left, right = sorted((start.x, end.x))
            across = (left < x + WIDTH / 2) & (x - WIDTH / 2 < right)
            assert not (across & (start.y < y + HEIGHT / 2) & (y - HEIGHT / 2 < end.y)).any()


def test_branches_that_are_listed_out_of_turn_stand_upright_side_by_side():
    a1, b1, c1, c2, a2, b2 = range(1, 7)
    x, _ = zip(*layout([[], [0], [0], [0], [c1], [a1], [b1], [c2, a2, b2]]).centres, strict=True)
    assert (x[a1], x[b1], x[c1]) == (x[a2], x[b2], x[c2])


def test_a_deep_model_is_no_wider_than_its_blocks():
    inputs = [[]]
    for _ in range(500):
        trunk = len(inputs) - 1
        output, state = [trunk], []
        inputs += [output, state, [trunk, trunk + 2]]
    assert layout(inputs).width < 4 * WIDTH
