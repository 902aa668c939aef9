"""Each cause of a stall, planted in a real program. A busy machine adds stalls of its own."""

import re

import pytest

from support import EXAMPLE, minilm, portable, slow, traced

MS = 1_000_000
IDLE_NS = 1000 * MS  # for which the client of the server sleeps


def stalls_of(result, cause):
    table = result.table("stalls")
    own = table[table["cause"] == cause]
    assert len(own), table.to_string()
    return own


@pytest.mark.parametrize(
    ("plant", "kind", "cause", "function"),
    [
        ("python", "gap", "python", "compute"),
        slow("sleep", "gap", "python", "doze"),
        portable("gc", "gap", "gc", None, is_slow=True),
        slow("gil", "call", "gil", "hog"),
        slow("page_faults", "gap", "page_faults", "touch"),
        slow("compile", "gap", "compile", None),
        slow("callback", "call", "callback", "doze"),
        slow("new_shape", "call", "new_shape", None),
        slow("after_pause", "call", "after_pause", None),
        slow("unknown", "call", "unknown", None),
    ],
)
def test_a_planted_cause_is_found(tmp_path, plant, kind, cause, function):
    worst = stalls_of(traced(tmp_path, "stalling.py", plant), cause).iloc[0]
    assert worst["kind"] == kind
    if function:
        assert worst["function"].endswith(function)
        assert worst["file"].endswith("stalling.py")


@pytest.mark.slow
def test_a_thread_that_gets_no_core(tmp_path):
    waits = stalls_of(traced(tmp_path, "stalling.py", "cpu_wait"), "cpu_wait")
    assert waits["excess_ns"].max() > 100 * MS


@pytest.mark.slow
def test_a_call_behind_a_slow_callback_is_in_the_queue(tmp_path):
    queued = stalls_of(traced(tmp_path, "stalling.py", "callback"), "queue")
    assert queued["excess_ns"].max() > 250 * MS


@pytest.mark.slow
def test_a_wait_for_input_is_no_stall(tmp_path):
    result = traced(tmp_path, "stalling.py", "input")
    assert result._trace.scheduling.input_waits
    assert not result.table("stalls")["function"].str.contains("read_line").any()


@pytest.mark.slow
@pytest.mark.parametrize("handler", ["sync", "async"])
@pytest.mark.parametrize(
    ("how", "function"), [("computes", "rebuild_index"), ("blocks", "fetch_labels")]
)
def test_a_servers_spike_is_found_and_its_idleness_is_not(tmp_path, handler, how, function):
    result = traced(tmp_path, "spiking_server.py", f"{handler}/{how}")
    table = result.table("stalls")
    is_spike = table["function"].isin([function])
    assert table["cause"][is_spike].tolist() == ["python"]
    assert (table["duration_ns"][~is_spike] < IDLE_NS).all(), table.to_string()
    worst = table.iloc[0]
    assert worst["evidence"] in re.sub(r"\s+", " ", result.summary())


@pytest.mark.slow
@pytest.mark.parametrize("model", ["googlenet", "minilm"])
def test_a_healthy_program_stalls_only_for_want_of_a_core(tmp_path, model):
    if model == "googlenet":
        result = traced(tmp_path, EXAMPLE)
    else:
        result = traced(tmp_path, "real_model.py", minilm(), "NO", *[64] * 100)
    table = result.table("stalls")
    others = table["cause"][table["cause"] != "cpu_wait"].tolist()
    # A host can hold up a virtual machine, and its kernel counts no wait for that.
    assert others in ([], ["unknown"]), table.to_string()


def test_collections_are_timed_without_swallowing_a_signal(tmp_path):
    result = traced(tmp_path, "stalling.py", "interrupted_collection")
    assert result._trace.scheduling.collections


@pytest.mark.slow
def test_the_facts_of_a_long_run_are_bounded(tmp_path):
    scheduling = traced(tmp_path, "stalling.py", "many_collections")._trace.scheduling
    assert len(scheduling.collections) < 30
    floors = [floor.least_ns for floor in scheduling.floors if floor.subject == "gc"]
    assert floors[:2] == [4 * MS, 8 * MS]
