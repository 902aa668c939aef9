import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import openvino as ov
import openvino.opset13 as op
import pytest
from networks import control_flow, conv, data, network, saved, weights

from itttrace.graph import costs, model_files, shapes, walk
from itttrace.graph.propagation import propagate
from itttrace.probe import snapshot
from support import ROOT, fixture

SECRETS = [np.float32([1234.567, 7.125]), np.float32(0.7654321), np.int32([19088743, 19088744])]


def sources(path):
    """Each thing that compile_model takes."""
    core = ov.Core()
    return {
        "model": (core.read_model(path), None),
        "path": (path, None),
        "bytes": (path.read_bytes(), path.with_suffix(".bin").read_bytes()),
    }


def taken(path, how):
    return path.parent / snapshot.save(ov.Core(), *sources(path)[how], str(path.parent / how))


def counted(path, shape):
    graph = model_files.load(path)
    sizes = propagate(graph, shapes.resolve(graph, shape))
    arithmetic = costs.arithmetic(graph, sizes)
    figures = {}
    for one in walk(graph.ops):
        if one.type not in ("Result", "Constant"):
            parameters = costs.parameters(costs.own_weights(graph, one))
            figures[one.name] = arithmetic[one], sizes[one.outputs[0]], parameters
    return figures


def assorted():
    """What an IR spells ambiguously: lists of one number, masks, and floats that look whole."""
    x = op.convolution(data(1, 2, -1), weights(4, 2, 3), [2], [1], [0], [1])
    x = op.max_pool(x, [2], [1], [0], [0], [3], "ceil").output(0)
    x = op.strided_slice(op.clamp(x, 0, 6), [0], [1], [1], [0], [0])
    x = op.unsqueeze(x, [2])
    x = op.interpolate(x, np.float32([1, 1.5]), "linear", "scales", axes=[2, 3])
    return network(op.topk(op.softmax(x, -1), 2, 1, "max", "value"))


@pytest.mark.parametrize("how", ["model", "path", "bytes"])
@pytest.mark.parametrize(("build", "shape"), [(control_flow, "x[2,5,8]"), (assorted, "[1,2,99]")])
def test_a_snapshot_costs_what_the_model_does_after_that_has_gone(tmp_path, how, build, shape):
    path = tmp_path / "net.xml"
    ov.save_model(build(), path)
    expected = counted(path, shape)
    kept = taken(path, how)
    path.unlink()
    path.with_suffix(".bin").unlink()
    assert counted(kept, shape) == expected


@pytest.mark.parametrize("how", ["model", "path"])
def test_no_weight_reaches_a_snapshot_however_small(tmp_path, how):
    bias, slope, quantized_bias = SECRETS
    x = op.reduce_mean(conv(data(1, 2, 4, 4), weights(2, 2, 3, 3)), [2, 3])
    x = op.prelu(op.add(x, bias), slope)
    scores = op.add(x, op.convert(op.constant(quantized_bias), np.float32))
    text = taken(saved(tmp_path, op.convert(scores, np.int32)), how).read_text()
    assert np.int64([2, 3]).tobytes().hex() in text
    assert not any(secret.tobytes().hex()[:8] in text for secret in SECRETS)


def test_an_ir_may_list_its_layers_in_any_order(tmp_path):
    path = saved(tmp_path, op.relu(conv(data(1, 2, 4, 4), weights(2, 2, 3, 3))))
    tree = ElementTree.parse(path)
    tree.find("layers")[:] = reversed(tree.find("layers"))
    tree.write(path)
    assert counted(taken(path, "path"), None) == counted(path, None)


def test_the_model_is_left_as_it_was(tmp_path):
    model = control_flow()
    ov.serialize(model, tmp_path / "before.xml")
    snapshot.save(ov.Core(), model, None, str(tmp_path / "graph"))
    ov.serialize(model, tmp_path / "after.xml")
    assert (tmp_path / "before.xml").read_text() == (tmp_path / "after.xml").read_text()


@pytest.mark.parametrize("release", ["2024.6", "2025.4", "2026.0"])
def test_older_releases_give_the_same_graph(tmp_path, release):
    path = tmp_path / "net.xml"
    ov.save_model(control_flow(), path)
    program = (
        "import openvino, sys; core = openvino.Core(); sys.path.append(sys.argv[1]);"
        "from itttrace.probe.snapshot import save;"
        "print(save(core, core.read_model(sys.argv[2]), None, 'old'))"
    )
    command = [fixture(f"openvino-{release}/bin/python"), "-c", program, ROOT, path]
    name = subprocess.check_output(command, cwd=tmp_path, text=True).strip()
    assert counted(Path(tmp_path, name), "x[2,5,8]") == counted(path, "x[2,5,8]")
