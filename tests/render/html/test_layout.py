import numpy as np
import pytest

from itttrace.render.html.layout import HEIGHT, WIDTH, layout

# Blocks of 20 operations, each with a residual connection and the mask, which is node 0.
TRANSFORMER = [[], []] + [[at - 1] + [0] * (at % 20 == 5) + [at - 19] * (at % 20 == 0) for at in range(2, 6000)]
DENSE = [list(range(max(at - 30, 0), at)) for at in range(400)]


@pytest.mark.parametrize("inputs", [[[]], [[], [0, 0]], [[]] + [[0]] * 700, TRANSFORMER, DENSE], ids=len)
def test_nodes_lie_apart_and_every_edge_points_down(inputs):
    found = layout(inputs)
    x, y = np.array(found["centres"]).T
    for at in range(len(x)):
        assert np.count_nonzero((abs(x - x[at]) < WIDTH) & (abs(y - y[at]) < HEIGHT)) == 1
    assert x.min() >= WIDTH / 2 and x.max() + WIDTH / 2 <= found["size"][0] and y.max() < found["size"][1]
    edges = {(source, node) for node, sources in enumerate(inputs) for source in sources}
    assert {tuple(route[:2]) for route in found["routes"]} | set(found["far"]) == edges
    assert all(y[source] < y[target] for source, target, *_ in found["routes"])
    assert not any((node - 1, node) in found["far"] for node in range(len(x)))
