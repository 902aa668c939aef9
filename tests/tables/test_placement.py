import shutil
from dataclasses import replace
from pathlib import Path

import openvino as ov
import openvino.opset13 as op
import pytest
from built import Built
from networks import conv, data, saved, table, weights
from retiming import remove_interference

import itttrace
from itttrace import sources
from itttrace.analysis import Analysis
from itttrace.analysis.layers.devices import is_fallback
from itttrace.graph import library
from itttrace.tables.placement import placement, remarks
from itttrace.trace.facts import Model, RuntimeLayer
from support import EXAMPLE, PROGRAMS, cli, minilm, traced


@pytest.mark.slow
@pytest.mark.parametrize("moved", [["conv1", "relu1"], ["pool0", "relu1", "conv2"]])
def test_hetero_names_exactly_the_operations_on_the_second_device(tmp_path, moved):
    summary = cli("run", "-o", tmp_path / "result", PROGRAMS / "two_devices.py", *moved).stderr
    assert "fell back from CPU to CPUB" in " ".join(summary.split())

    result = itttrace.load(tmp_path / "result")
    ops = result.table("ops")
    fallen = ops[ops["fallback"]]
    assert fallen["op"].tolist() == moved
    assert set(fallen["device"]) == {"CPUB"}
    assert set(ops["device"][~ops["fallback"]]) == {"CPU"}
    assert set(ops["requested"]) == {"HETERO:CPU,CPUB"}

    layers = result.table("layers")
    assert layers["device"].notna().all()
    there = layers[layers["device"] == "CPUB"]
    assert set(there["layer"][there["type"] != "Reorder"]) == set(fallen["layer"])
    for layer in there["layer"]:  # a reorder is named after the operation that it serves
        assert any(name in layer for name in moved)

    placed = result.table("placement")
    assert placed["total_ns"][placed["fallback"]].sum() == there["total_ns"].sum() > 0


def test_a_models_placement_is_known_before_it_runs(tmp_path, monkeypatch):
    plugin = next(Path(ov.__file__).parent.glob("libs/*openvino_intel_cpu_plugin*"))
    core = ov.Core()
    core.register_plugin(str(plugin), "CPUB")
    monkeypatch.setattr(library, "core", lambda: core)
    path = saved(tmp_path, op.relu(conv(data(1, 8, 8, 8), weights(8, 8, 3, 3))))
    ops = table(path, device="HETERO:CPUB,CPU")
    assert ops[["device", "fallback", "fate"]].values.tolist() == [
        ["CPUB", False, "executed"],
        ["CPUB", False, "fused"],
    ]


def test_auto_falls_back_as_a_whole(tmp_path):
    if "NPU" in ov.Core().available_devices:
        pytest.skip("this machine has an NPU")
    path = saved(tmp_path, op.relu(data(1, 8)))
    result = traced(tmp_path, EXAMPLE, path, "--runs", 2, "--device", "AUTO:NPU,CPU")
    (relu,) = result.table("ops").itertuples()
    assert relu.requested == "AUTO:NPU,CPU"
    assert relu.device == "CPU"
    assert relu.fallback
    assert "NPU comes first" in result._table("placement").notes[0]
    rules = set(result.table("findings")["rule"])
    assert rules & {"device_fallback", "cold_cache"} == {"device_fallback"}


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


def test_a_healthy_model_raises_no_alarm(googlenet, tmp_path):
    directory = shutil.copytree(googlenet, tmp_path / "result")
    remove_interference(directory)
    said = remarks(Analysis(sources.read(directory)))
    assert [remark for remark in said if "bf16" not in remark] == []


def test_a_real_reference_kernel_comes_first(tmp_path):
    path = saved(tmp_path, op.lrn(data(1, 8, 32, 32), [2, 3], 1e-4, 0.6, 1.0, 3, name="slow"))
    traced(tmp_path, EXAMPLE, path, "--runs", 4)
    remove_interference(tmp_path / "result")
    placed = itttrace.load(tmp_path / "result")._table("placement")
    assert placed.frame.loc[0, ["layer", "reference"]].tolist() == ["slow", True]
    assert "ran a reference kernel: Lrn" in placed.notes[0]


@pytest.mark.parametrize(
    ("kind", "duration", "expected"),
    [
        ("Lrn", 6, ["net: 1 layer (6 ns, 6.0% of its time) ran a reference kernel: Lrn."]),
        ("Lrn", 4, []),
        ("RoPE", 50, []),
        ("Reorder", 50, []),
    ],
)
def test_which_reference_kernels_are_worth_a_remark(kind, duration, expected):
    run = Built()
    run.model("net", runtime={"slow": RuntimeLayer("slow", kind, "ref_any_f32")})
    run.call("net", 0, 200)
    run.layer("slow", 10, 10 + duration, kind)
    run.layer("conv", 10 + duration, 110)
    assert remarks(run.analysis()) == expected


def test_remarks_do_not_cost_the_layers(googlenet):
    analysis = Analysis(sources.read(googlenet))
    remarks(analysis)
    assert "placement" in vars(analysis)
    assert "workloads" not in vars(analysis)


def test_another_precision_is_noticed(googlenet):
    """Not every CPU has bf16, so the runtime graph is altered to what such a one reports."""
    trace = sources.read(googlenet)
    (model,) = trace.facts.models.values()
    for name, layer in model.runtime.items():
        inputs = ("bf16",) * len(layer.inputs)
        model.runtime[name] = replace(layer, precision="bf16", input_precisions=inputs)
    analysis = Analysis(trace)
    convolutions = 57
    assert placement(analysis).frame["other_precision"].sum() == convolutions + 1
    assert "ran in bf16, where the model has f32" in remarks(analysis)[-1]


@pytest.mark.slow
def test_integer_products_that_run_in_floating_point_are_noticed():
    placed = table(minilm(quantized=True), "placement", "[1,16]", "CPU")
    assert (placed["reason"] == "not int8").sum() == 6 * 6
