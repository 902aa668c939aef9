"""Limits are tested on set times. A real program lies so far beyond one that load cannot matter."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from built import Built
from retiming import remove_interference, set_layer_times

import itttrace
from itttrace import sources
from itttrace.result import Result
from itttrace.tables.findings import RULES
from itttrace.trace import Series, counters
from itttrace.trace.facts import RuntimeLayer
from support import EXAMPLE, ROOT, cli, minilm, onnx_topology, traced

US = 1_000
MS = 1_000_000
MB = 1_000_000
ON_CPU = {"device": "CPU", "execution_devices": ("CPU",)}


class Loop(Built):
    """One thing after another. A layer's type is its name, capitalised."""

    now = 0

    def infer(self, model="net", outside=10 * US, gap=US, engine=1, shapes=None, **layers):
        """A call with those times in layers, and the gap that follows it."""
        start = self.now
        self.now += outside // 2
        for name, duration in layers.items():
            self.layer(name, self.now, self.now + duration, name.capitalize())
            self.now += duration
        self.now += outside // 2
        self.call(model, start, self.now, engine, shapes=shapes)
        self.now += gap

    def repeat(self, count, **call):
        for _ in range(count):
            self.infer(**call)
        return self

    def compile(self, model, duration, **facts):
        self.model(model, **facts)
        self.task("compile", model, self.now, self.now + duration)
        self.now += duration + US


def raised(result):
    table = result.table("findings")
    assert table["at_stake_ns"].dropna().is_monotonic_decreasing
    assert table[["evidence", "advice"]].map(lambda text: text.endswith(".")).all(axis=None)
    return {row.rule: row for row in table.itertuples()}


def undisturbed(directory, *program):
    traced(directory, *program)
    remove_interference(directory / "result")
    return itttrace.load(directory / "result")


def test_a_healthy_loop_raises_nothing():
    run = Loop()
    run.compile("net", 300 * MS, cache_hit=False)
    run.repeat(30, conv=10 * MS, reorder=MS, gap=MS)
    assert raised(run.result()) == {}


def test_python_that_outweighs_the_model():
    run = Loop().repeat(10, conv=MS, gap=30 * MS)
    found = raised(run.result())["python_overhead"]
    assert found.model == "net"
    assert found.at_stake_ns == 7 * 30 * MS  # nine steady calls, and all their gaps but one


def test_one_long_pause_is_no_habit():
    run = Loop().repeat(5, conv=MS)
    run.infer(conv=MS, gap=500 * MS)
    run.repeat(5, conv=MS)
    assert raised(run.result()) == {}


def test_compiling_between_calls_is_not_pythons_overhead():
    run = Loop()
    for number in range(10):
        run.infer(conv=MS)
        run.compile(f"other{number}", 30 * MS)
    assert raised(run.result()) == {}


def test_time_outside_the_layers():
    found = raised(Loop().repeat(11, conv=MS, outside=3 * MS).result())["outside_layers"]
    assert found.model == "net"
    assert found.at_stake_ns == 10 * 3 * MS
    assert found.evidence.startswith("75% of a call")
    assert "copying" in found.advice


@pytest.mark.parametrize(("calls", "expected"), [(100, False), (4000, True)])
def test_the_fixed_cost_of_a_call_has_to_add_up(calls, expected):
    found = raised(Loop().repeat(calls, conv=50 * US, outside=150 * US).result())
    assert ("outside_layers" in found) == expected
    assert not expected or "batch" in found["outside_layers"].advice


def test_waiting_for_a_core_in_most_calls_is_not_taken_for_copying():
    run = Loop().repeat(5, conv=MS).repeat(15, conv=MS, outside=4 * MS)
    assert raised(run.result()) == {}


@pytest.mark.parametrize(("repeats", "basis"), [(2, "a later one"), (0, "its layers alone")])
def test_new_shapes_cost_their_preparation_and_are_not_taken_for_copying(repeats, basis):
    run = Loop()
    for width in range(1, 8):
        shapes = {"x": (1, width)}
        run.infer(conv=MS, outside=2 * MS, shapes=shapes)
        run.repeat(repeats, conv=MS, shapes=shapes)
    found = raised(run.result())
    assert list(found) == ["new_shapes"]
    assert found["new_shapes"].at_stake_ns == pytest.approx(6 * 2 * MS, rel=0.01)
    assert basis in found["new_shapes"].evidence


def test_a_finding_quotes_the_time_and_share_that_the_table_of_layers_gives():
    """By their medians the Reorders would have 50%."""
    run = Loop()
    run.infer(conv=41 * MS, reorder=11 * MS)
    run.repeat(9, conv=MS, reorder=MS)
    result = run.result()
    layer = result.table("layers").set_index("layer").loc["reorder"]
    found = raised(result)["reorders"]
    assert found.at_stake_ns == layer["self_ns"] == 20 * MS
    assert layer["share"] == pytest.approx(20 / 70)
    assert found.evidence.startswith("1 layer, with 28.6% of the time in layers,")


def test_among_several_models_a_finding_says_whose_share_it_quotes():
    run = Loop().repeat(10, conv=MS, reorder=3 * MS)
    run.repeat(10, model="other", engine=2, pooling=4 * MS)
    found = raised(run.result())["reorders"]
    assert found.model == "net"
    assert "75.0% of this model's time in layers" in found.evidence


def test_being_descheduled_once_makes_no_finding():
    run = Loop().repeat(9, conv=MS, reorder=10 * US)
    run.infer(conv=MS, reorder=100 * MS)
    result = run.result()
    assert result.table("layers").iloc[0]["layer"] == "reorder"
    assert raised(result) == {}


def test_a_model_that_is_a_small_part_of_the_run_may_be_wasteful():
    run = Loop().repeat(10, conv=MS, reorder=3 * MS)
    run.repeat(10, model="other", engine=2, pooling=100 * MS)
    assert raised(run.result()) == {}


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["python_overhead", "outside_layers", "new_shapes"])
def test_a_real_habit_far_beyond_the_rules_limit(tmp_path, rule):
    assert raised(traced(tmp_path, "bad_habits.py", rule))[rule].model == "habit"


@pytest.mark.slow
@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="two streams need two cores")
@pytest.mark.parametrize(("habit", "expected"), [("idle_streams", True), ("busy_streams", False)])
def test_real_streams(tmp_path, habit, expected):
    assert ("idle_streams" in raised(traced(tmp_path, "bad_habits.py", habit))) == expected


@pytest.mark.slow
def test_a_real_leak(tmp_path):
    assert "memory_growth" in raised(traced(tmp_path, "hoarder.py", 200, MB, 0))


def test_real_reorders(tmp_path):
    result = undisturbed(tmp_path, "bad_habits.py", "reorders")
    reorders = result.table("layers").query("type == 'Reorder'")
    found = raised(result)["reorders"]
    assert found.model == "habit"
    assert found.at_stake_ns == reorders["self_ns"].sum()
    assert found.layer == reorders["layer"].iloc[0]


@pytest.mark.parametrize(
    ("rule", "layer"), [("reference_kernels", "running_total"), ("precision_fallback", "product")]
)
def test_a_slow_kernel_is_named_and_text_shows_the_sentences_whole(tmp_path, rule, layer):
    found = raised(undisturbed(tmp_path, "bad_habits.py", rule))[rule]
    assert found.layer == layer
    printed = cli("report", tmp_path / "result", "--table", "findings").stdout
    text = " ".join(printed.split())
    assert found.evidence in text
    assert found.advice in text


def test_fewer_bits_than_the_model_has_are_no_fallback_but_more_than_the_hint_are(
    googlenet, tmp_path
):
    """Not every CPU has bf16, so the record of a real run is edited."""
    directory = shutil.copytree(googlenet, tmp_path / "result")
    set_layer_times(directory, lambda name, call: 100 * US)

    def rules(hint, precision):
        trace = sources.read(directory)
        (model,) = trace.facts.models.values()
        model.settings["INFERENCE_PRECISION_HINT"] = hint
        for name, layer in model.runtime.items():
            inputs = (precision,) * len(layer.inputs)
            model.runtime[name] = replace(layer, precision=precision, input_precisions=inputs)
        return raised(Result(trace))

    assert "precision_fallback" not in rules("bf16", "bf16")
    assert "precision_fallback" in rules("bf16", "f32")


def test_operations_on_the_second_device(tmp_path):
    traced(tmp_path, "two_devices.py", "conv1", "relu1")
    set_layer_times(tmp_path / "result", lambda name, call: 2 * US if name == "conv1" else US)
    found = raised(itttrace.load(tmp_path / "result"))["device_fallback"]
    assert "CPUB" in found.evidence
    assert found.layer == "conv1"


def test_hetero_with_everything_on_the_first_device(tmp_path):
    assert "device_fallback" not in raised(traced(tmp_path, "two_devices.py"))


def test_a_whole_model_on_the_second_device_without_timed_layers():
    run = Loop()
    run.model("net", device="AUTO:NPU,CPU", execution_devices=("CPU",))
    found = raised(run.repeat(3, outside=MS).result())["device_fallback"]
    assert found.evidence.startswith("The whole model ran on CPU")
    assert found.at_stake_ns == 2 * MS


@pytest.mark.parametrize(
    ("compile_ms", "infer_ms", "cache_hit", "expected"),
    [
        (300, 1, False, True),
        (300, 1, True, False),
        (300, 1, None, False),
        (100, 1, False, False),
        (300, 250, False, False),
        (11_000, 20_000, False, True),
    ],
)
def test_a_compilation_that_a_cache_would_save(compile_ms, infer_ms, cache_hit, expected):
    run = Loop()
    run.compile("net", compile_ms * MS, cache_hit=cache_hit)
    run.infer(conv=infer_ms * MS)
    stakes = {rule: found.at_stake_ns for rule, found in raised(run.result()).items()}
    assert stakes == ({"uncached_compile": compile_ms * MS} if expected else {})


@pytest.mark.slow
def test_a_real_cache_ends_the_finding_about_it(tmp_path):
    program = ["bad_habits.py", "cached_compile", tmp_path / "cache"]
    cold = traced(tmp_path / "cold", *program)
    warm = traced(tmp_path / "warm", *program)
    assert cold.table("models")["cache_hit"].tolist() == [False]
    assert "uncached_compile" not in raised(warm)


def test_compiling_in_a_loop_costs_all_but_the_first(tmp_path):
    result = traced(tmp_path, "bad_habits.py", "repeated_compile")
    compilations = result.table("stages").query("stage == 'compile'")
    found = raised(result)["repeated_compile"]
    assert found.at_stake_ns == compilations["total_ns"].iloc[1:].sum()
    assert "4 times" in found.evidence


def test_different_models_are_no_repetition():
    run = Loop()
    for width in range(3):
        layer = RuntimeLayer("fc", "FullyConnected", output_shapes=((1, width),))
        run.compile(f"net{width}", 150 * MS, called="net", runtime={"fc": layer})
    assert raised(run.result()) == {}


def test_streams_without_requests():
    run = Loop()
    run.model("net", settings={"NUM_STREAMS": "2"})
    found = raised(run.repeat(11, conv=MS - 10 * US).result())["idle_streams"]
    assert found.model == "net"
    assert found.at_stake_ns == 10 * MS / 2


def test_enough_requests_for_the_streams():
    run = Built()
    run.model("net", settings={"NUM_STREAMS": "2"})
    for start in range(0, 100 * MS, 10 * MS):
        for tid in (1, 2):
            run.task("infer", "net", start + tid, start + 9 * MS, tid)
    assert raised(run.result()) == {}


def processes(threads, cores):
    """Three that infer at the same moments."""
    run = Loop()
    for pid in (1, 2, 3):
        run.pid = pid
        run.now = 0
        run.model(f"net{pid}", settings={"INFERENCE_NUM_THREADS": str(threads)}, **ON_CPU)
        run.repeat(11, model=f"net{pid}", conv=MS - 10 * US)
    trace = run.trace()
    trace.run.machine["cores"] = str(cores)
    return Result(trace)


def test_processes_that_each_want_every_core():
    found = raised(processes(threads=4, cores=4))["oversubscription"]
    assert "12 threads on 4 cores" in found.evidence
    assert found.at_stake_ns == round(10 * MS * 2 / 3)


def test_processes_that_divide_the_cores():
    assert raised(processes(threads=2, cores=6)) == {}


def sampled(name, unit, end_ns, first, last, pid=None):
    """A counter that changes evenly over the run."""
    times = np.linspace(0, end_ns, 100).astype(np.int64)
    return Series(name, unit, times, np.linspace(first, last, len(times)), pid)


@pytest.mark.parametrize(
    ("quota", "throttled_s", "expected"), [(1, 0.05, True), (2, 0.05, False), (1, 0, False)]
)
def test_threads_beyond_the_quota(quota, throttled_s, expected):
    run = Loop()
    run.model("net", settings={"INFERENCE_NUM_THREADS": "2"}, **ON_CPU)
    trace = run.repeat(10, conv=10 * MS).trace()
    trace.counters = [
        sampled(counters.QUOTA, "cores", run.now, quota, quota),
        sampled(counters.THROTTLED, "seconds", run.now, 0, throttled_s),
    ]
    stakes = {rule: found.at_stake_ns for rule, found in raised(Result(trace)).items()}
    assert stakes == ({"cpu_quota": 25 * MS} if expected else {})


@pytest.mark.parametrize(
    ("growth", "expected"), [(50 * MB, ["reorders", "memory_growth"]), (4 * MB, ["reorders"])]
)
def test_memory_growth_has_no_time_at_stake_and_comes_last(growth, expected):
    run = Loop().repeat(50, reorder=10 * MS)
    trace = run.trace()
    trace.counters = [
        sampled(counters.RESIDENT, "bytes", run.now, MB, MB + growth),
        sampled(counters.PROCESS_RESIDENT, "bytes", run.now, MB, MB + growth, run.pid),
    ]
    table = Result(trace).table("findings")
    assert table["rule"].tolist() == expected
    assert table["at_stake_ns"].iloc[1:].isna().all()


@pytest.mark.parametrize(
    "program",
    [
        pytest.param(lambda: [EXAMPLE, "--runs", 12], id="googlenet"),
        pytest.param(lambda: ["plain_loop.py", minilm(), 50], id="minilm", marks=pytest.mark.slow),
        pytest.param(
            lambda: ["plain_loop.py", onnx_topology("resnet50"), 30],
            id="resnet50",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_healthy_model_raises_nothing(tmp_path, program):
    """Its compilation keeps the time that it took, which on a busy machine may be any."""
    assert raised(undisturbed(tmp_path, *program())).keys() <= {"uncached_compile"}


def test_rules_without_data_are_named():
    (note,) = Loop().repeat(8, outside=MS).result()._table("findings").notes
    assert all(rule in note for rule in ("outside_layers", "reorders", "memory_growth"))


def test_openvino_is_not_imported(googlenet):
    code = "import sys, itttrace; itttrace.load(sys.argv[1]).table('findings'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, googlenet], text=True).split()
    assert "itttrace.tables.findings" in modules
    assert "openvino" not in modules


def test_every_rule_is_documented():
    page = (ROOT / "docs" / "findings.md").read_text()
    assert [rule.__name__ for rule in RULES if f"| `{rule.__name__}` |" not in page] == []
