"""Each inference once, under the right model, however the program makes it."""

import pytest

from support import fixture, onnx_topology, traced

RELEASES = ["current", "2024.6", "2025.4", "2026.0"]


@pytest.fixture(params=RELEASES)
def run(request, tmp_path):
    """Traces a scenario of calls.py under each supported kind of OpenVINO release."""
    flags = [] if request.param == "current" else ["--python", fixture(f"openvino-{request.param}")]

    def trace(*args):
        return traced(tmp_path, "calls.py", *args, flags=flags)

    trace.current = request.param == "current"
    return trace


def stage_counts(result):
    return result.table("stages").set_index(["model", "stage"])["count"].to_dict()


def products(result):
    """The count of each matrix product."""
    layers = result.table("layers")
    return layers[layers["type"] == "FullyConnected"].set_index(["model", "layer"])["count"].to_dict()


def test_every_way_to_infer_counts_once(run):
    result = run("every_way")
    assert stage_counts(result) == {("net", "compile"): 1, ("net", "first_infer"): 1, ("net", "infer"): 6}
    inferences = result.table("inferences")
    assert list(inferences["mode"]) == ["sync", "sync", "sync", "async", "sync", "async", "sync"]
    assert set(inferences["shape"]) == {"x[32,128]"}
    assert (inferences["duration_ns"] > 0).all(skipna=False)
    assert products(result) == {("net", f"fc{index}"): 7 for index in range(3)}
    assert result.notices == []


def test_counters_stand_in_where_events_do_not_name_layers(run):
    result = run("plain")
    layers = result.table("layers").set_index("layer")
    assert set(layers["source"]) == {"itt" if run.current else "counters"}
    assert layers["p50_ns"].notna().all() if run.current else layers[["p50_ns", "p99_ns"]].isna().all(axis=None)
    assert layers.loc["fc1", ["type", "device", "count"]].tolist() == ["FullyConnected", "CPU", 10]
    assert layers["first_ns"]["fc1"] > 0
    assert 0 < layers["total_ns"].sum() < result.table("inferences")["duration_ns"].sum()
    assert result.table("budget").set_index("part")["total_ns"]["layers"] > 0


def test_two_queues_on_two_threads_stay_apart(run):
    result = run("queues")
    counts = stage_counts(result)
    assert (counts["a", "infer"], counts["b", "infer"], counts["a", "callback"]) == (19, 29, 20)
    assert products(result) == {(name, f"{name}/fc{i}"): n for name, n in (("a", 20), ("b", 30)) for i in range(3)}
    inferences = result.table("inferences").set_index("model")
    assert (inferences["duration_ns"] > 0).all(skipna=False)
    assert inferences["callback_ns"]["b"].isna().all()
    if run.current:
        assert (inferences["callback_ns"]["a"] >= 2e6).all(skipna=False)
        assert (inferences["start_ns"] == inferences["submit_ns"] + inferences["queue_ns"]).all(skipna=False)
        assert not set(inferences["tid"]) & set(inferences["submit_tid"])
        assert result.notices == []


def test_queue_wait_is_apart_from_run_time(tmp_path):
    result = traced(tmp_path, "calls.py", "backlog")
    inferences = result.table("inferences")
    ends = (inferences["start_ns"] + inferences["duration_ns"]).tolist()
    assert all(end <= start for end, start in zip(ends, inferences["start_ns"][1:], strict=False))
    assert inferences["queue_ns"].max() > inferences["duration_ns"].median()
    assert result.table("budget").set_index("part")["total_ns"]["waiting"] > inferences["duration_ns"].median()


def test_synchronous_calls_from_several_threads(run):
    result = run("threads")
    inferences = result.table("inferences")
    assert list(inferences.groupby("tid").size()) == [10] * 4
    assert set(products(result).values()) == {40}
    if run.current:
        assert (inferences["layers_ns"] < inferences["duration_ns"]).all(skipna=False)


@pytest.mark.parametrize("device", ["AUTO", "HETERO"])
def test_one_call_is_one_inference_on_a_virtual_device(run, device):
    result = run("virtual", device)
    assert stage_counts(result) == {("net", "compile"): 1, ("net", "first_infer"): 1, ("net", "infer"): 6}
    layers = result.table("layers").set_index("layer")
    assert list(layers["count"][["fc0", "softmax"]]) == [7, 7]
    assert list(layers["device"][["fc0", "softmax"]]) == ["CPU", "CPUB" if device == "HETERO" else "CPU"]
    assert not result.table("spans")["truncated"].any()


def test_namesakes_cache_hits_and_blobs_stay_apart(run, tmp_path):
    result = run("namesakes", tmp_path)
    labels = ["net", "net#2", "net#3", "net#4", "net#5"]
    models = result.table("models")
    assert models[["model", "inferences"]].values.tolist() == [[label, n] for n, label in enumerate(labels, 1)]
    assert list(models["cache_hit"][:4]) == [False, False, False, True]
    counts = stage_counts(result)
    assert (counts["net", "read"], counts["net#5", "import"]) == (1, 1)
    assert result.table("stages").query("stage == 'compile'")["cache_hit"].tolist() == [False, False, False, True]
    assert result.table("layers").groupby("model")["count"].max().to_dict() == dict(
        zip(labels, range(1, 6), strict=True)
    )


def test_conversion_is_a_stage(tmp_path):
    stages = traced(tmp_path, "calls.py", "conversion", onnx_topology("squeezenet")).table("stages")
    assert list(stages["stage"]) == ["convert", "compile"]
    assert stages["model"].nunique() == 1


def test_failures_are_shown_and_kept_out_of_the_percentiles(run):
    result = run("failures")
    stages, inferences = result.table("stages").set_index(["model", "stage"]), result.table("inferences")
    assert stages["failed"]["lost", "compile"] == 1
    assert "NO_SUCH_DEVICE" in result.table("models", model="lost")["error"][0]
    assert inferences.groupby("model")["failed"].apply(list).to_dict() == {
        "net": [True, False, False, False],
        "picky": [False, False, True],
    }
    assert stages["total_ns"]["net", "first_infer"] == inferences["duration_ns"][1]
    assert stages["p50_ns"]["net", "infer"] == pytest.approx(inferences["duration_ns"][2:4].mean(), abs=1)
    assert sum("failed" in notice.lower() for notice in result.notices) == 3


def test_bodies_of_if_and_loop_are_counted_once(tmp_path):
    result = traced(tmp_path, "calls.py", "control_flow")
    layers = result.table("layers").set_index("layer")
    assert list(layers["count"][["choice", "then/fc2", "else/fc0", "repeat", "body/fc0"]]) == [4, 3, 1, 4, 20]
    bodies = layers["total_ns"][layers.index.str.match("then/|else/")].sum()
    assert layers["self_ns"]["choice"] <= layers["total_ns"]["choice"] - bodies
    assert layers["self_ns"].sum() == result.table("inferences")["layers_ns"].sum()
    assert layers["self_ns"].sum() < result.table("inferences")["duration_ns"].sum()


def test_shapes_are_seen_however_the_input_is_given(run):
    result = run("shapes")
    assert list(result.table("inferences")["shape"]) == [f"x[{rows},128]" for rows in (1, 2, 3, 4, 5, 6, 7, 7)]
    assert result.table("stages", by="shape").set_index("shape")["count"]["x[7,128]"] == 2
    if run.current:
        counts = result.table("layers", by="shape", name="fc0").set_index("shape")["count"]
        assert counts.to_dict() == {f"x[{rows},128]": 1 + (rows == 7) for rows in range(1, 8)}


def test_calls_that_race_on_two_streams_keep_their_shapes(tmp_path):
    layers = traced(tmp_path, "calls.py", "racing_shapes").table("layers", by="shape", name="fc0")
    assert layers.set_index(["layer", "shape"])["count"].to_dict() == {
        ("then/fc0", "condition[],x[1,128]"): 150,
        ("else/fc0", "condition[],x[2,128]"): 150,
    }


def test_a_synchronous_call_does_not_take_the_run_of_an_earlier_one(tmp_path):
    layers = traced(tmp_path, "calls.py", "mixed").table("layers", by="shape", name="fc0")
    assert layers.set_index(["layer", "shape"])["count"].to_dict() == {
        ("then/fc0", "condition[],x[8000,128]"): 10,
        ("else/fc0", "condition[],x[1,128]"): 5,
    }


def test_runs_are_not_tied_to_calls_after_a_gap_in_a_backlog(tmp_path):
    result = traced(tmp_path, "calls.py", "resumed_backlog")
    inferences = result.table("inferences")
    assert 20 <= len(inferences) <= 24
    assert (set(inferences["shape"]), inferences["queue_ns"].count()) == ({""}, 0)
    assert any("cannot be tied" in notice for notice in result.notices)
    assert result.table("layers", name="fc19")["count"].tolist() == [len(inferences)]


def test_an_exception_from_a_signal_handler_is_the_programs(tmp_path):
    assert traced(tmp_path, "calls.py", "timeouts").notices == []


def test_the_users_own_tasks_share_the_timeline(tmp_path):
    result = traced(tmp_path, "calls.py", "annotated")
    spans = result.table("spans")
    assert set(spans["depth"][spans["name"].str.startswith("infer net")]) == {1}
    budget, rounds = (
        result.table("budget").set_index("part")["total_ns"],
        spans["duration_ns"][spans["name"] == "round"],
    )
    assert 60e6 <= budget["user_tasks"] <= rounds.sum() - result.table("inferences")["duration_ns"].sum()


def test_detail_stages_leaves_layers_out(tmp_path):
    result = traced(tmp_path, "calls.py", "plain", flags=["--detail", "stages"])
    assert (len(result.table("inferences")), len(result.table("layers"))) == (10, 0)
    assert not result.table("spans")["domain"].str.startswith("ov::op").any()
    assert result.table("budget").set_index("part")["total_ns"]["inference"] > 0


def test_detail_kernels_adds_primitives_by_their_true_names_and_tbb(tmp_path):
    hotspots = traced(tmp_path, "calls.py", "plain", flags=["--detail", "kernels"]).table("hotspots")
    kernels = hotspots[hotspots["domain"] == "dnnl::primitive::execute"]
    assert kernels["count"][kernels["name"].str.match("softmax .* 32x128")].tolist() == [10]
    assert hotspots["domain"].str.startswith("tbb").any()
