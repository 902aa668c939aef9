"""Real models, against what the script did and against OpenVINO's own counters."""

import json
import subprocess
import sys

import pytest

import itttrace
from support import PROGRAMS, cli, minilm, onnx_topology

LENGTHS = [16, 64, 16, 128, 64, 128, 128, 128]
MODELS = {"googlenet": lambda: "googlenet", "resnet50": lambda: onnx_topology("resnet50"), "minilm": minilm}


@pytest.fixture(scope="module", params=MODELS)
def runs(request, tmp_path_factory):
    """The model's name, and a result and the script's output for each setting of PERF_COUNT."""
    found = {"name": request.param, "path": MODELS[request.param]()}
    for counting in ("YES", "NO"):
        directory = tmp_path_factory.mktemp("real") / "result"
        output = cli("run", "-q", "-o", directory, "real_model.py", found["path"], counting, *LENGTHS).stdout
        found[counting] = itttrace.load(directory), json.loads(output)
    return found


def test_each_call_is_one_inference_with_its_shape(runs):
    inferences = runs["NO"][0].table("inferences")
    assert list(inferences["index"]) == list(range(len(LENGTHS)))
    for shape, length in zip(inferences["shape"], LENGTHS, strict=True):
        tokens = f"input_ids[1,{length}],attention_mask[1,{length}],token_type_ids[1,{length}]"
        assert (
            shape
            == {"googlenet": "data[1,3,224,224]", "resnet50": "gpu_0/data_0[1,3,224,224]", "minilm": tokens}[
                runs["name"]
            ]
        )
    assert (inferences["layers_ns"] < inferences["duration_ns"]).all()
    assert runs["NO"][0].notices == []


def test_each_layer_is_described_and_timed_in_each_call(runs):
    result = runs["NO"][0]
    layers = result.table("layers")
    assert not layers[["type", "kernel", "precision", "device"]].isin(["", "Node"]).any(axis=None)
    assert not layers["kernel"][layers["type"].isin(["Convolution", "FullyConnected"])].str.startswith("undef").any()
    assert set(layers["count"]) == {len(LENGTHS)}
    assert set(layers["source"]) == {"itt"}
    assert layers["share"].sum() == pytest.approx(1)
    for call in result.table("inferences").itertuples():
        spans = result.table("spans", start_ns=call.start_ns, end_ns=call.start_ns + call.duration_ns)
        timed = spans[spans["domain"] == "ov::op::cpu::details"]
        assert sorted(timed["name"]) == sorted(layers["layer"])
        assert timed["duration_ns"].sum() == call.layers_ns


def test_layers_agree_with_the_performance_counters(runs):
    result, output = runs["YES"]
    ours = result.table("layers").set_index("layer")
    compile_end = result.table("inferences")["start_ns"].min()
    only_compiled = set(result.table("spans", end_ns=compile_end)["name"]) - set(ours.index)
    theirs = {name: ns for name, ns in output["means"].items() if name not in only_compiled}
    assert set(theirs) <= set(ours.index)
    assert (ours["total_ns"] / ours["count"]).sum() == pytest.approx(sum(theirs.values()), rel=0.05)
    assert len(runs["NO"][0].table("layers")) == len(ours)


def test_outputs_are_those_of_an_untraced_run(runs):
    plain = subprocess.check_output(
        [sys.executable, PROGRAMS / "real_model.py", runs["path"], "NO", *map(str, LENGTHS)]
    )
    assert json.loads(plain)["outputs"] == runs["NO"][1]["outputs"]


def test_the_budget_adds_up_to_the_wall_time(runs):
    result = runs["NO"][0]
    budget = result.table("budget").set_index("part")["total_ns"]
    stages = result.table("stages").groupby("stage")["total_ns"].sum()
    assert budget.sum() == result._trace.run.duration_ns
    assert (budget["read"], budget["compile"]) == (stages.get("read", 0), stages["compile"])
    assert budget["layers"] == result.table("layers")["self_ns"].sum()
    assert budget["layers"] + budget["outside_layers"] == stages["first_infer"] + stages["infer"]
    assert min(budget["startup"], budget["itttrace"], budget["other"]) > 0


def test_fused_operations_are_listed(googlenet):
    layers = itttrace.load(googlenet).table("layers").set_index("layer")
    assert "conv2/3x3/relu" in layers["fused"]["conv2/3x3"].split(",")
    assert (layers["type"] == "Convolution").sum() == 57
