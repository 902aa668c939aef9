import functools
import os
import subprocess
import sys
import threading
import time
from dataclasses import replace

import pytest
import sysfs

import itttrace
from itttrace import sources
from itttrace.old_analysis.findings import RULES, findings
from support import EXAMPLE, ROOT, cli, minilm, onnx_topology, traced

needs_two_cores = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")


@pytest.fixture(scope="module")
def habit(tmp_path_factory):
    @functools.cache
    def result(name):
        directory = tmp_path_factory.mktemp(name)
        traced(directory, "bad_habits.py", name)
        return directory / "result"

    return result


def raised(result):
    table = (result if hasattr(result, "table") else itttrace.load(result)).table("findings")
    assert table["at_stake_ns"].dropna().is_monotonic_decreasing
    assert table[["evidence", "advice"]].map(lambda text: text.endswith(".")).all(axis=None)
    return {row.rule: row for row in table.itertuples()}


def steady_ns(result):
    return itttrace.load(result).table("stages").query("stage == 'infer'")["total_ns"].sum()


def test_python_that_outweighs_the_model(habit):
    assert raised(habit("python_overhead"))["python_overhead"].at_stake_ns > steady_ns(habit("python_overhead"))


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("outside_layers", "outside_layers"),
        ("new_shapes", "new_shapes"),
        ("only_new_shapes", "new_shapes"),
        ("reorders", "reorders"),
        pytest.param("idle_streams", "idle_streams", marks=needs_two_cores),
    ],
)
def test_time_lost_within_the_calls(habit, name, rule):
    found = raised(habit(name))
    assert found[rule].model == "habit"
    assert 0 < found[rule].at_stake_ns <= 1.1 * steady_ns(habit(name))


def test_new_shapes_are_not_taken_for_copying(habit):
    assert "outside_layers" not in raised(habit("only_new_shapes"))


@pytest.mark.parametrize(("rule", "layer"), [("reference_kernels", "running_total"), ("precision_fallback", "product")])
def test_a_slow_kernel_is_named(habit, rule, layer):
    assert raised(habit(rule))[rule].layer == layer


def test_fewer_bits_than_the_model_has_are_no_fallback_but_more_than_the_hint_are(googlenet):
    """No CPU here runs bf16, so the record of a real run is edited."""

    def rules(hint, precision):
        trace = sources.read(googlenet)
        (model,) = trace.facts.models.values()
        model.settings["INFERENCE_PRECISION_HINT"] = hint
        for name, layer in model.runtime.items():
            model.runtime[name] = replace(layer, precision=precision, input_precisions=(precision,) * len(layer.inputs))
        return set(findings(trace)["rule"])

    assert "precision_fallback" not in rules("bf16", "bf16")
    assert "precision_fallback" in rules("bf16", "f32")


def test_operations_on_the_second_device(tmp_path):
    found = raised(traced(tmp_path, "two_devices.py", "conv1", "relu1"))["device_fallback"]
    assert "CPUB" in found.evidence
    assert "conv1" in found.layer


def test_hetero_with_everything_on_the_first_device(tmp_path):
    assert "device_fallback" not in raised(traced(tmp_path, "two_devices.py"))


def test_a_cache_ends_the_finding_about_it(tmp_path):
    cold, warm = (traced(tmp_path / name, "bad_habits.py", "cached_compile", tmp_path / "cache") for name in "ab")
    assert (
        raised(cold)["uncached_compile"].at_stake_ns == cold.table("stages").query("stage == 'compile'").total_ns.sum()
    )
    assert "uncached_compile" not in raised(warm)


def test_compiling_in_a_loop_costs_all_but_the_first(habit):
    compiles = itttrace.load(habit("repeated_compile")).table("stages").query("stage == 'compile'")["total_ns"]
    found = raised(habit("repeated_compile"))["repeated_compile"]
    assert found.at_stake_ns == compiles.iloc[1:].sum()
    assert "4 times" in found.evidence


def test_different_models_are_no_repetition(tmp_path):
    assert "repeated_compile" not in raised(traced(tmp_path, "two_queues.py", "--alike"))


def test_enough_requests_for_the_streams(habit):
    assert "idle_streams" not in raised(habit("busy_streams"))


def test_processes_that_each_want_every_core(habit):
    assert "oversubscription" in raised(habit("oversubscription"))


@needs_two_cores
@pytest.mark.parametrize(("cores", "throttled", "expected"), [(1, True, True), (2, True, False), (1, False, False)])
def test_threads_beyond_the_quota_of_a_constructed_cgroup(tmp_path, cores, throttled, expected):
    root, stop, start = tmp_path / "sys", threading.Event(), time.monotonic()

    def update():
        stalled_us = int((time.monotonic() - start) * 1e6) * throttled
        files = {"cpu.max": f"{cores}00000 100000", "cpu.stat": f"throttled_usec {stalled_us}"}
        sysfs.write(root / "fs/cgroup", files)

    def keep_updating():
        while not stop.wait(0.02):
            update()

    update()
    threading.Thread(target=keep_updating).start()
    try:
        result = traced(tmp_path, "bad_habits.py", "two_threads", env={"ITTTRACE_SYSFS": str(root)})
    finally:
        stop.set()
    assert ("cpu_quota" in raised(result)) == expected


def test_memory_growth_has_no_time_at_stake(tmp_path):
    table = traced(tmp_path, "hoarder.py", 200, 1_000_000, 0).table("findings")
    assert table["rule"].iloc[-1] == "memory_growth"
    assert table["at_stake_ns"].isna().iloc[-1]


@pytest.mark.parametrize(
    "program",
    [
        pytest.param(lambda: [EXAMPLE], id="googlenet"),
        pytest.param(lambda: ["plain_loop.py", minilm(), 50], id="minilm"),
        pytest.param(lambda: ["plain_loop.py", onnx_topology("resnet50"), 30], id="resnet50"),
    ],
)
def test_a_healthy_script_raises_nothing(tmp_path, program):
    assert raised(traced(tmp_path, *program())) == {}


def test_rules_without_data_are_named(tmp_path):
    table = traced(tmp_path, "conv_chain.py", "--runs", 8, flags=["--detail", "stages"]).table("findings")
    assert "reorders" in table.attrs["notes"][0]


def test_text_shows_the_sentences_whole(habit):
    found = raised(habit("reference_kernels"))["reference_kernels"]
    text = " ".join(cli("report", habit("reference_kernels"), "--table", "findings").stdout.split())
    assert found.evidence in text
    assert found.advice in text


def test_openvino_is_not_imported(googlenet):
    code = "import sys, itttrace; itttrace.load(sys.argv[1]).table('findings'); sys.exit('openvino' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, googlenet], check=True)


def test_every_rule_is_documented():
    page = (ROOT / "docs" / "findings.md").read_text()
    assert [rule.__name__ for rule in RULES if f"| `{rule.__name__}` |" not in page] == []
