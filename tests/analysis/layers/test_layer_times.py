"""The times of layers, from their events and from the counters."""

import pytest
from built import Built

from itttrace.analysis.layers.groups import module_path
from itttrace.trace import spans
from itttrace.trace.facts import LayerCounter


def by_layer(run, column):
    return run.analysis().layers.set_index("layer")[column].to_dict()


def test_the_first_call_counts_in_the_total_but_in_no_percentile():
    run = Built()
    for start, duration in ((0, 80), (100, 10), (200, 20)):
        run.call("a", start, start + 90)
        run.layer("conv", start + 2, start + 2 + duration)
    (layer,) = run.analysis().layers[["count", "total_ns", "first_ns", "p50_ns"]].to_numpy()
    assert layer.tolist() == [3, 110, 80, 15]


def test_a_layer_that_runs_during_compilation_is_in_no_inference():
    run = Built()
    run.task("compile", "a", 0, 50)
    run.layer("folded", 10, 20)
    run.call("a", 100, 200)
    run.layer("conv", 110, 140)
    assert by_layer(run, "total_ns") == {"conv": 30}


@pytest.mark.parametrize("chunk", [1, 2, 100])
def test_shares_are_of_self_times_however_the_spans_are_cut(monkeypatch, chunk):
    monkeypatch.setattr(spans, "CHUNK", chunk)
    run = Built()
    run.call("a", 0, 200)
    run.layer("loop", 10, 110, "Loop")
    for start in (20, 60):
        run.layer("body", start, start + 30)
    assert by_layer(run, "share") == {"body": 0.6, "loop": 0.4}
    assert run.analysis().layer_events.call_ns.tolist() == [100]


def test_the_counters_means_stand_for_each_completed_call():
    run = Built()
    run.model("a", device="GPU", counters=[LayerCounter("conv", "Convolution", "ocl", 7)])
    for start in (0, 100):
        run.task("infer", "a", start, start + 50)
    run.task("infer", "a", 200, 250, truncated=True)
    assert by_layer(run, "total_ns") == {"conv": 14}
    assert by_layer(run, "device") == {"conv": "GPU"}


@pytest.mark.parametrize(
    ("layer", "module"),
    [
        (
            "__module.model.layers.16.attn.v_proj/ov_ext::linear/MatMul",
            "model.layers.*.attn.v_proj",
        ),
        ("/encoder/layer.3/output/dense/MatMul", "encoder.layer.*.output.dense"),
        ("inception_3a/1x1", "inception_3a"),
        ("Add_12", ""),
    ],
)
def test_module_paths(layer, module):
    assert module_path(layer) == module
