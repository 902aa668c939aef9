import json

import numpy as np
import pytest
from built import Built

import itttrace
from itttrace.result import Result
from itttrace.trace import Series, counters
from itttrace.trace.spans import Label
from support import cli

MS = 1_000_000


@pytest.fixture
def run():
    """`a` takes 2 ms a call in its first 50 ms, and 8 ms afterwards. `b` runs last."""
    built = Built()
    built.model("a", engines=[1])
    built.model("b", engines=[2])
    for start in range(0, 100 * MS, 10 * MS):
        duration = 2 * MS if start < 50 * MS else 8 * MS
        built.call("a", start, start + duration)
        built.layer("conv", start + 10, start + 10 + duration // 2)
    built.call("b", 100 * MS, 110 * MS, engine=2)
    built.layer("other", 101 * MS, 109 * MS)
    return built.result()


def test_every_figure_is_of_the_window(run):
    text = run.summary("markdown", start_ns=50 * MS, end_ns=80 * MS)
    assert "only from 50.0 ms to 80.0 ms" in text.splitlines()[0]
    assert "| a | infer | 3 | 24.0 ms | 8.00 ms |" in text
    assert "| 4.00 ms | 12.0 ms | 100.0% |" in text
    for of_the_rest in ("2.00 ms", "first_infer", "other", "Wall time:"):
        assert of_the_rest not in text


def test_one_model_has_all_the_share(run):
    text = run.summary("markdown", model="b")
    assert "only b" in text.splitlines()[0]
    assert "| 8.00 ms | 100.0% |" in text
    assert "conv" not in text


def test_a_window_after_the_end_says_so(run):
    text = run.summary(start_ns=5000 * MS)
    assert "only from 5.00 s, after the end at 110 ms" in text
    assert "Nothing was recorded in this part" in text


def test_a_window_is_given_in_numbers(run):
    with pytest.raises(itttrace.Error, match="start_ns is a number"):
        run.summary(start_ns="5s")


def test_tasks_count_with_their_part_in_the_window():
    built = Built()
    built.span(Label("mine", "decode"), 0, 100 * MS)
    assert "| decode | 1 | 30.0 ms |" in built.result().summary("markdown", start_ns=70 * MS)


def test_the_peak_of_memory_is_the_windows():
    built = Built()
    built.span(Label("mine", "decode"), 0, 100 * MS)
    trace = built.trace()
    times = np.array([10, 60, 90]) * MS
    trace.counters.append(Series(counters.RESIDENT, "bytes", times, np.array([9e9, 2e9, 1e9])))
    assert "sampled peak 2.00 GB" in Result(trace).summary(start_ns=50 * MS)


def test_the_flags_give_that_summary_or_its_stages(googlenet):
    result = itttrace.load(googlenet)
    start_ns = int(result.table("inferences")["start_ns"][8]) - 100
    since = ("report", googlenet, "--since", start_ns / 1e9)
    assert cli(*since).stdout == result.summary(start_ns=start_ns)
    (row,) = json.loads(cli(*since, "--format", "json").stdout)
    assert (row["stage"], row["count"]) == ("infer", 4)
    layers = json.loads(cli(*since, "--name", "conv2/3x3", "--format", "json").stdout)
    assert {row["count"] for row in layers} == {4}
