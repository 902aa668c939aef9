"""`run --collector vtune`, end to end against a stand-in: no live VTune has run these tests."""

import json
import subprocess

import constructed_vtune
import pytest

import itttrace
from itttrace import vocabulary, vtune_tool
from support import EXAMPLE, cli, refusal, shared, traced


@pytest.fixture(scope="module")
def vtune(tmp_path_factory):
    oneapi = tmp_path_factory.mktemp("oneapi")
    return constructed_vtune.install_stand_in(oneapi / "vtune" / "latest" / "bin64")


@pytest.fixture
def run(vtune, tmp_path):
    return ("run", "-o", tmp_path / "a result", "--collector", "vtune", "--vtune", vtune)


def rows(result, table, columns):
    return sorted(map(str, result.table(table)[columns].to_numpy().tolist()))


@pytest.mark.slow
def test_a_run_ends_with_the_same_tables_and_the_sampled_functions(run, tmp_path, googlenet):
    done = cli(*run, "--vtune-knob", "sampling-interval=1", EXAMPLE, "--runs", 12)
    assert done.stdout.startswith("12 inferences") and done.stdout.count("\n") == 1
    assert "Convolution" in done.stderr and "kernel" in done.stderr
    theirs = itttrace.load(tmp_path / "a result")
    ours = itttrace.load(googlenet)
    stages = ["model", "stage", "count"]
    assert rows(theirs, "stages", stages) == rows(ours, "stages", stages)
    layers = ["layer", "type", "fused", "count", "flops"]
    assert rows(theirs, "layers", layers) == rows(ours, "layers", layers)
    functions = theirs.table("functions", by="layer", name="*conv2/3x3")
    assert functions["function"].tolist() == ["kernel"]


def test_arguments_folder_and_status_are_the_programs(run, tmp_path):
    program = ("arguments_and_status.py", 7, "-quiet", "a b")
    done = cli(*run, "-q", "--vtune-collect", "threading", *program, status=7)
    arguments, _, folder = json.loads(done.stdout)
    assert arguments == ["7", "-quiet", "a b"]
    assert folder.endswith("programs")


def test_async_inferences_that_fit_two_models_are_given_to_neither(tmp_path):
    probe = vocabulary.PROBE_DOMAIN
    cpu = "ov::phases::cpu::inference"
    tasks = [
        (1, 1, probe, "submit first #a.1", 10, 20),
        (1, 1, probe, "submit second #a.2", 30, 40),
        (1, 2, cpu, "SyncInferenceCPU::infer::Model2", 100, 200),
        (1, 3, cpu, "SyncInferenceCPU::infer::Model3", 100, 300),
    ]
    result = itttrace.load(constructed_vtune.write(tmp_path / "r", tasks))
    assert result.table("inferences")["duration_ns"].isna().tolist() == [True, True]
    assert any("cannot be tied to one model" in notice for notice in result.notices)


def test_async_inferences_are_counted_once_and_never_given_to_the_wrong_model(vtune, tmp_path):
    result = traced(tmp_path, "two_queues.py", flags=("--collector", "vtune", "--vtune", vtune))
    assert len(result.table("inferences")) == 12
    for model, layer in result.table("layers")[["model", "layer"]].to_numpy():
        assert {model, layer} != {"small", "large"}


def test_the_stand_in_refuses_what_the_user_guide_lacks(vtune, run):
    unknown = [vtune, "-collect", "hotspots", "-no-such-option"]
    assert subprocess.run(unknown, capture_output=True).returncode == 1
    done = cli(*run, "--vtune-knob", "enable-user-tasks=true", EXAMPLE, status=2)
    said = done.stderr.splitlines()[-1]
    assert said == "itttrace: VTune says: Cannot find knob enable-user-tasks."


def test_the_ptrace_scope_gets_its_remedy(run):
    error = "Cannot start data collection because the scope of ptrace system call is limited."
    done = cli(*run, EXAMPLE, env={"STAND_IN_ERROR": error}, status=2)
    assert "kernel.yama.ptrace_scope=0" in done.stderr.splitlines()[-1]


def test_each_real_message_about_hardware_counters_gets_the_remedy():
    lines = shared("vtune/reports/errors-no-pmu.txt").read_text().splitlines()
    errors = [line for line in lines if "Error" in line]
    assert len(errors) == 4
    assert all("sampling-mode=sw" in vtune_tool.failure(line) for line in errors)


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        ((), "VTune is not installed"),
        (("--vtune", "nowhere"), "neither"),
        (("--vtune-knob", "interval"), "NAME=VALUE"),
    ],
)
def test_a_bad_start_writes_nothing(tmp_path, flags, says):
    if not flags and vtune_tool.find():
        pytest.skip("VTune is installed")
    said = refusal("run", "-o", tmp_path / "result", "--collector", "vtune", *flags, EXAMPLE)
    assert says in said
    assert not (tmp_path / "result").exists()


@pytest.mark.parametrize(
    ("variable", "level"), [("PATH", 0), ("VTUNE_PROFILER_2025_DIR", 1), ("ONEAPI_ROOT", 3)]
)
def test_vtune_is_found(vtune, monkeypatch, variable, level):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv(variable, str(vtune.parents[level]))
    assert vtune_tool.find() == str(vtune)
