"""The tables `functions` and `stacks`, and whose each sample is."""

import constructed_vtune
import pytest

import itttrace
from itttrace import vocabulary
from itttrace.errors import Unavailable
from support import ROOT, cli, refusal, shared

MAIN, WORKER, OTHER = 1, 2, 3
TASKS = [
    (1, MAIN, "app", "frame", 0, 3000),
    (1, MAIN, "ov::phases", "Compile model", 100, 900),
    (1, MAIN, "ov::phases::cpu::inference", "SyncInferenceCPU::infer::Model0", 1000, 2000),
    (1, MAIN, vocabulary.LAYER_TYPE_DOMAIN, "Convolution::execute", 1090, 1510),
    (1, MAIN, vocabulary.LAYER_DOMAIN, "conv", 1100, 1500),
    (1, MAIN, vocabulary.LAYER_TYPE_DOMAIN, "Softmax::execute", 1590, 1910),
    (1, MAIN, vocabulary.LAYER_DOMAIN, "softmax", 1600, 1900),
]
SAMPLES = [
    (1, MAIN, 200, 201, ("python!main", "libopenvino.so!fold")),
    (1, MAIN, 1200, 1202, ("python!main", "jit!gemm", "jit![Loop at line 3 in gemm]")),
    (1, WORKER, 1200, 1204, ("libtbb.so.12!arena", "jit!gemm")),
    (1, OTHER, 1200, 1208, ("python!main", "libjpeg.so!decode;rows")),
    (1, MAIN, 1700, 1716, ("python!main", "jit!exp")),
    (1, MAIN, 3500, 3532, ("libtpsstool.so!func@0x1",)),
    (1, MAIN, 5000, 5064, ("python!main",)),
]


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    path = tmp_path_factory.mktemp("functions") / "r000hs"
    pauses = [(4000, 6000), (4500, 4600)]
    return constructed_vtune.write(path, TASKS, SAMPLES, pauses=pauses, duration_ns=7000)


def times(result, *keys, table="functions", **options):
    found = itttrace.load(result).table(table, **options)
    return found.set_index(list(keys))["cpu_ns"].to_dict()


def test_self_time_leaves_out_pauses_and_counts_a_loop_as_its_function(result):
    expected = {"func@0x1": 32, "exp": 16, "decode;rows": 8, "gemm": 6, "fold": 1}
    assert times(result, "function") == expected
    assert times(result, "module", by="module")["jit"] == 22
    assert "32 ns is VTune's own overhead" in cli("report", result, "--table", "functions").stdout


def test_a_layer_has_its_own_threads_samples_and_its_workers_but_no_bystanders(result):
    assert times(result, "function", by="layer", name="conv") == {"gemm": 6}
    assert times(result, "layer", "function", by="layer")["[Outside any layer]", "decode;rows"] == 8


def test_stages_divide_the_samples(result):
    assert times(result, "stage", "function", by="stage", name="*i*") == {
        ("first_infer", "exp"): 16,
        ("first_infer", "gemm"): 6,
        ("compile", "fold"): 1,
    }


def test_a_sample_belongs_to_the_innermost_task_of_those_asked_for(result):
    assert times(result, "task", "function", by="task")["conv", "gemm"] == 2
    assert times(result, "function", by="task", name="frame") == {"exp": 16, "gemm": 2, "fold": 1}
    assert times(result, "function", by="task", name="no such task") == {}


def test_a_worker_is_not_guessed_to_serve_one_of_two_layers(tmp_path):
    second = [
        (1, 9, domain, name.replace("conv", "pool"), start, end)
        for _, _, domain, name, start, end in TASKS
        if start >= 1000 and name not in ("Softmax::execute", "softmax")
    ]
    result = constructed_vtune.write(tmp_path / "r", TASKS + second, SAMPLES)
    assert times(result, "function", by="layer", name="conv") == {"gemm": 2}


def test_threads_are_chosen_by_name_or_id(result):
    assert times(result, "function", by="thread", name=str(WORKER)) == {"gemm": 4}


def test_stacks_run_from_the_root_and_keep_the_separator_out_of_names(result):
    assert times(result, "stack", table="stacks", name="main") == {
        "main;exp": 16,
        "main;decode:rows": 8,
        "main;gemm": 2,
        "main;fold": 1,
    }
    of_layer = times(result, "stack", table="stacks", by="layer", name="conv")
    assert of_layer == {"arena;gemm": 4, "main;gemm": 2}


def test_real_hardware_samples_fall_in_the_tasks_that_ran_them():
    result = itttrace.load(shared("vtune/results/2020-itt-tasks"))
    table = result.table("functions", by="task", name="part-*")
    inserting = table[table["function"] == "SortedList_insert"]
    assert inserting["cpu_ns"].sum() > 1.2e9  # of its 1.29 s


def test_an_input_that_cannot_answer_says_why(result):
    without_stacks = ROOT / "tests" / "results" / "format-1"
    assert "--collector vtune" in refusal("report", without_stacks, "--table", "functions")
    assert "only Python's stacks" in refusal("report", result, "--table", "functions", "--by=line")
    flat = itttrace.load(shared("vtune/reports/hotspots-2015-comma.csv"))
    with pytest.raises(Unavailable, match="no call stacks"):
        flat.table("stacks")
    with pytest.raises(Unavailable, match="in which stage"):
        flat.table("functions", by="stage")
    with pytest.raises(Unavailable):
        itttrace.load(shared("vtune/results/2019-hotspots")).table("functions", by="layer")
