"""The NPU's JSON profile: a real one, and small ones written here after the compiler's writer."""

import json

import pytest

import itttrace
from support import shared


@pytest.fixture(scope="module")
def real():
    return shared("npu/npu4000_profile.json")


def written(tmp_path, processes, events):
    names = [
        {"name": "process_name", "ph": "M", "pid": pid, "args": {"name": name}}
        for pid, name in enumerate(processes)
    ]
    path = tmp_path / "profile.json"
    path.write_text(json.dumps({"traceEvents": [*names, *events]}))
    return itttrace.load(path)


def event(name, category, start, duration, pid, tid=0, **arguments):
    times = {"ph": "X", "ts": start, "dur": duration}
    return {"name": name, "cat": category, **times, "pid": pid, "tid": tid, "args": arguments}


def test_layers_are_not_added_to_their_engines_tasks(real):
    result = itttrace.load(real)
    layers = result.table("layers").set_index("layer")
    assert layers["total_ns"].to_dict() == {
        "relu2": 32_544,
        "conv1/WithoutBiases": 9_215,
        "conv2/WithoutBiases": 3_644,
        "relu1": 1_681,
    }
    assert layers.loc["relu2", ["type", "kernel", "device"]].tolist() == [
        "Relu",
        "DPU+Shave",
        "NPU",
    ]
    assert layers.loc["relu2", "share"] == pytest.approx(0.691, abs=0.001)
    assert result.table("hotspots")["share"].tolist() == layers["share"].tolist()


def test_the_engines_agree_with_the_files_own_statistics(real):
    statistics = json.loads(real.read_text())["taskStatistics"]
    result = itttrace.load(real)
    tasks = result.table("spans").query("kind == 'engine_task'")
    assert tasks["domain"].nunique() == 12
    for ending, kind in (("DPU", "DPU"), ("Shave", "SW")):
        total_ns = tasks["duration_ns"][tasks["domain"].str.endswith(ending)].sum()
        assert total_ns == round(statistics[f"Sum of {kind} task durations"] * 1000)
    assert f"tasks fill {statistics['all tasks union']:.1f} µs of those 47.1 µs" in result.summary()


def test_the_timeline_has_layers_above_engines(real):
    (axes,) = itttrace.load(real).plot().axes
    rows = [label.get_text() for label in axes.get_yticklabels()]
    assert rows[:3] == ["NPU layers", "↳ Cluster (0) DPU", "↳ Cluster (0) SW / Shave"]
    assert len(rows) == 13


def test_its_times_are_not_passed_off_as_means_without_starts(real):
    result = itttrace.load(real)
    assert set(result.table("layers")["source"]) == {"device"}
    figure = result.plot("inference")
    assert figure.texts[0].get_text() == "Inference 0 of npu4000_profile: 47.1 µs"
    assert "relu2" in result.summary(start_ns=20_000)


def test_overlapping_layers_keep_their_own_types(tmp_path):
    events = [
        event("a?t_Add/cluster_0", "DPU", 0, 1, pid=0),
        event("a", "Layer", 0, 6, pid=1, **{"Layer type": "Add", "DPU time:": "1us 0ns"}),
        event("b", "Layer", 0, 2, pid=1, tid=1, **{"Layer type": "Copy", "DMA time:": "2us 0ns"}),
    ]
    layers = written(tmp_path, ["Cluster (0)", "Layers"], events).table("layers")
    found = layers[["layer", "type", "kernel", "total_ns"]].to_numpy().tolist()
    assert found == [["a", "Add", "DPU", 6000], ["b", "Copy", "DMA", 2000]]


def test_a_profile_without_layers_says_so_and_ranks_its_tasks(tmp_path):
    result = written(tmp_path, ["Cluster (0)"], [event("a?t_Add/cluster_0", "DPU", 0, 1, pid=0)])
    assert "but no layers" in result.summary()
    assert result.table("hotspots")["name"].tolist() == ["a?t_Add/cluster_0"]


def test_another_tools_category_of_that_name_is_no_npu(tmp_path):
    result = written(tmp_path, ["python"], [event("dense", "Layer", 0, 1, pid=0)])
    assert result.table("spans")[["domain", "kind"]].to_numpy().tolist() == [["Layer", "task"]]


def test_a_profile_that_is_cut_off_keeps_its_whole_events(real, tmp_path):
    text = real.read_text()
    path = tmp_path / "cut.json"
    path.write_text(text[: text.index('{"name":"relu2", "cat":"Layer"') + 30])
    assert len(itttrace.load(path).table("layers")) == 3
    assert "cut off" in itttrace.load(path).summary()
