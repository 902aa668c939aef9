"""Programs that bypass the Python API."""

import pytest
from built import CPU_EXECUTIONS, Built

from itttrace.trace.spans import Label


@pytest.fixture
def run():
    return Built()


def stages(run):
    table = run.result().table("stages")
    return table[["model", "stage", "total_ns"]].to_numpy().tolist()


def test_a_read_and_a_compilation_belong_to_the_engine_that_follows(run):
    run.phase("Read model", 0, 3)
    run.phase("Compile model", 10, 15)
    run.execution(4, 20, 27)
    assert stages(run) == [
        ["Model4", "read", 3],
        ["Model4", "compile", 5],
        ["Model4", "first_infer", 7],
    ]
    assert run.result().table("inferences")["mode"].tolist() == ["native"]


def test_compilations_pair_with_engines_by_number_and_not_by_first_use(run):
    run.phase("Compile model", 0, 1)
    run.phase("Compile model", 10, 12)
    run.execution(10, 20, 23)
    run.execution(9, 30, 34)
    assert stages(run) == [
        ["Model9", "compile", 1],
        ["Model9", "first_infer", 4],
        ["Model10", "compile", 2],
        ["Model10", "first_infer", 3],
    ]


def test_a_compilation_that_may_be_either_models_is_neithers(run):
    run.phase("Compile model", 0, 1)
    run.phase("Compile model", 10, 12)
    run.execution(3, 20, 23)
    assert stages(run) == [["Model3", "first_infer", 3], ["", "compile", 3]]


def test_two_reads_before_one_compilation_belong_to_no_model(run):
    run.phase("Read model", 0, 1)
    run.phase("Read model", 2, 3)
    run.phase("Compile model", 10, 15)
    run.execution(1, 20, 27)
    assert stages(run)[-1] == ["", "read", 2]


def test_engines_of_one_compilation_that_run_in_step_are_one_model(run):
    run.phase("Compile model", 0, 10)
    for start in (100, 200, 300):
        run.execution(1, start, start + 10)
        run.execution(2, start + 15, start + 40)
    calls = run.result().table("inferences")
    assert calls[["model", "duration_ns"]].to_numpy().tolist() == [["Model1", 40]] * 3


def test_engines_that_do_not_run_in_step_are_models_of_their_own(run):
    run.phase("Compile model", 0, 10)
    for start in (100, 200, 300):
        run.execution(1, start, start + 10)
    run.execution(2, 400, 410)
    models = run.result().table("models")
    assert models[["model", "inferences"]].to_numpy().tolist() == [["Model1", 3], ["Model2", 1]]


def test_events_that_tell_no_models_apart_tie_no_compilation_and_say_so(run):
    run.phase("Compile model", 0, 1)
    run.span(Label(CPU_EXECUTIONS, "SyncInferenceCPU:Model0"), 5, 8)
    run.phase("Compile model", 10, 12)
    assert stages(run) == [["Model0", "first_infer", 3], ["", "compile", 3]]
    assert "tell neither models nor layers apart" in run.result().notices[0]
