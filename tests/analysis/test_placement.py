from dataclasses import replace
from pathlib import Path

import openvino as ov
import openvino.opset13 as op
import pytest
from networks import conv, data, saved, table, weights

import itttrace
from itttrace import sources
from itttrace.old_analysis.devices import is_fallback
from itttrace.old_analysis.placement import notices, placement
from itttrace.graph import model_files
from itttrace.trace.facts import Model
from support import EXAMPLE, PROGRAMS, cli, minilm, traced


@pytest.mark.parametrize("second", [["conv1", "relu1"], ["pool0", "relu1", "conv2"]])
def test_hetero_names_exactly_the_operations_on_the_second_device(tmp_path, second):
    summary = cli("run", "-o", tmp_path / "result", PROGRAMS / "two_devices.py", *second).stderr
    assert "fell back from CPU to CPUB" in " ".join(summary.split())
    result = itttrace.load(tmp_path / "result")
    ops, layers, placed = result.table("ops"), result.table("layers"), result.table("placement")
    assert ops.loc[ops["fallback"], "op"].tolist() == second
    assert ops.groupby("fallback")["device"].unique().map(list).tolist() == [["CPU"], ["CPUB"]]
    assert set(ops["requested"]) == {"HETERO:CPU,CPUB"}
    assert layers["device"].notna().all()
    there = layers[layers["device"] == "CPUB"]
    assert set(there.loc[there["type"] != "Reorder", "layer"]) == set(ops.loc[ops["fallback"], "layer"])
    # A reorder is named after the operation that it serves.
    assert all(any(name in layer for name in second) for layer in there["layer"])
    assert placed.loc[placed["fallback"], "total_ns"].sum() == there["total_ns"].sum() > 0


def test_a_models_placement_is_known_before_it_runs(tmp_path, monkeypatch):
    core = ov.Core()
    core.register_plugin(str(next(Path(ov.__file__).parent.glob("libs/*openvino_intel_cpu_plugin*"))), "CPUB")
    monkeypatch.setattr(model_files, "core", lambda: core)
    found = table(saved(tmp_path, op.relu(conv(data(1, 8, 8, 8), weights(8, 8, 3, 3)))), device="HETERO:CPUB,CPU")
    assert found[["device", "fallback", "fate"]].values.tolist() == [
        ["CPUB", False, "executed"],
        ["CPUB", False, "fused"],
    ]


def test_auto_falls_back_as_a_whole(tmp_path):
    if "NPU" in ov.Core().available_devices:
        pytest.skip("this machine has an NPU")
    path = saved(tmp_path, op.relu(data(1, 8)))
    result = traced(tmp_path, EXAMPLE, path, "--runs", 2, "--device", "AUTO:NPU,CPU")
    assert result.table("ops")[["requested", "device", "fallback"]].values.tolist() == [["AUTO:NPU,CPU", "CPU", True]]
    assert "NPU comes first" in result.table("placement").attrs["notes"][0]


@pytest.mark.parametrize(
    ("asked", "used", "expected"),
    [
        ("HETERO:GPU,CPU", "GPU.0", False),
        ("HETERO:GPU.1,GPU.0", "GPU.0", True),
        ("HETERO:GPU.0,CPU", "GPU", False),
        ("AUTO:NPU,GPU", "GPU.1", True),
        ("AUTO:-GPU", "CPU", False),
        ("AUTO", "CPU", False),
        ("HETERO:GPU,CPU", "", None),
    ],
)
def test_what_counts_as_fallback(asked, used, expected):
    assert is_fallback(Model("key", "net", device=asked), used) is expected


def test_a_healthy_model_raises_no_alarm(googlenet):
    assert [notice for notice in notices(sources.read(googlenet)) if "bf16" not in notice] == []


def test_a_reference_kernel_is_noticed(tmp_path):
    path = saved(tmp_path, op.lrn(data(1, 8, 32, 32), [2, 3], 1e-4, 0.6, 1.0, 3, name="slow"))
    result = traced(tmp_path, EXAMPLE, path, "--runs", 2)
    assert result.table("placement").loc[0, ["layer", "reference"]].tolist() == ["slow", True]
    assert "ran a reference kernel: Lrn" in result.table("placement").attrs["notes"][0]


def test_another_precision_is_noticed(googlenet):
    """Not every CPU has bf16, so the runtime graph is altered to what such a one reports."""
    trace = sources.read(googlenet)
    (model,) = trace.facts.models.values()
    for name, layer in model.runtime.items():
        model.runtime[name] = replace(layer, precision="bf16", input_precisions=("bf16",) * len(layer.inputs))
    assert placement(trace)["other_precision"].sum() == 57 + 1
    assert "ran in bf16, where the model has f32" in notices(trace)[-1]


def test_integer_products_that_run_in_floating_point_are_noticed():
    found = table(minilm(quantized=True), "placement", "[1,16]", "CPU")
    assert (found["reason"] == "not int8").sum() == 6 * 6
