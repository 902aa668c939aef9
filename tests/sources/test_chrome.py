"""But for VizTracer's, these traces are constructed after the writers in SEAPI and unitrace."""

import gzip
import json
import shutil
import subprocess
import sys

import constructed_vtune
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import itttrace
from itttrace import sources
from support import PROGRAMS, refusal

SEAPI = """{
"traceEvents": [

{"name": "thread_name", "ph":"M", "pid":5, "tid":6, "args": {"name":"worker(6)"}},
{"ph":"X", "pid":5, "tid":6, "ts":1002.000, "name":"0x1F->inner", "cat":"app", "dur":3.001, \
"args":{"size": 4}},
{"ph":"X", "pid":5, "tid":6, "ts":1000.000, "name":"outer", "cat":"app", "dur":10.000},
{"ph":"b", "pid":5, "tid":-1, "ts":1003.000, "name":"frame", "cat":"app", "id":"1"},
{"ph":"e", "pid":5, "tid":-1, "ts":1009.000, "name":"frame", "cat":"app", "id":"1"},
{"ph":"C", "pid":5, "tid":6, "ts":1004.000, "name":"queue", "cat":"app", "args":{"queue": 2}}
]}"""


@pytest.fixture
def saved(tmp_path):
    def save(content):
        if isinstance(content, str):
            content = content.encode()
        (tmp_path / "trace").write_bytes(content)
        return itttrace.load(tmp_path / "trace")

    return save


def rows(result, *columns):
    return result.table("spans").sort_values("start_ns")[["name", *columns]].to_numpy().tolist()


@pytest.mark.parametrize(
    "content",
    [
        SEAPI,
        gzip.compress(SEAPI.encode()),
        SEAPI.replace("\n", "\r\n").encode("utf-16"),
        json.dumps(json.loads(SEAPI)["traceEvents"], indent=2),
        json.dumps({"displayTimeUnit": "ns", **json.loads(SEAPI), "otherData": {"ph": "X"}}),
    ],
    ids=["plain", "gzip", "utf-16", "array", "one line"],
)
def test_seapis_events_become_spans_counters_and_metadata(saved, content):
    result = saved(content)
    assert rows(result, "start_ns", "duration_ns", "self_ns") == [
        ["outer", 0, 10_000, 6_999],
        ["inner", 2_000, 3_001, 3_001],
        ["frame", 3_000, 6_000, 6_000],
    ]
    counters = result.table("counters")[["name", "time_ns", "value"]]
    assert counters.to_numpy().tolist() == [["queue", 4_000, 2]]
    assert result.table("metadata")["key"].tolist() == ["size"]
    assert not any("cut off" in notice for notice in result.notices)


def test_a_real_trace_keeps_every_event_and_its_time(tmp_path):
    path = tmp_path / "trace.json.gz"
    program = PROGRAMS / "arguments_and_status.py"
    command = [sys.executable, "-m", "viztracer", "-o", path, program, "0"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    events = json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]
    durations = sorted(round(event["dur"] * 1000) for event in events if event["ph"] == "X")
    assert len(durations) > 5
    assert sorted(itttrace.load(path).table("spans")["duration_ns"]) == durations


def test_begins_and_ends_pair_in_time_order_and_keep_nanoseconds_since_1970(saved):
    def event(phase, name, ns):
        time = f"1700000000000000.{ns:03}"
        return f'{{"ph": "{phase}", "pid": 1, "tid": "stream 7", "name": "{name}", "ts": {time}}},'

    events = [event("E", "", 9), event("B", "a", 1), event("B", "open", 11), event("i", "mark", 20)]
    result = saved("[" + "".join(events))
    assert rows(result, "duration_ns", "truncated") == [
        ["a", 8, False],
        ["open", 9, True],
        ["mark", 0, False],
    ]


@given(st.integers(SEAPI.index('{"ph":"b"'), len(SEAPI) - 2))
def test_a_trace_cut_anywhere_keeps_its_whole_events(tmp_path_factory, length):
    path = tmp_path_factory.getbasetemp() / "cut.json"
    path.write_text(SEAPI[:length])
    trace = sources.read(path)
    assert {"outer", "inner"} <= {label.name for label in trace.labels}
    assert any("cut off" in notice for notice in trace.notices)


def test_a_cut_off_archive_keeps_what_can_be_unpacked(saved):
    events = [
        {"ph": "X", "name": f"task {number}", "ts": number, "dur": 1} for number in range(2000)
    ]
    packed = gzip.compress(json.dumps(events).encode())
    assert 500 < len(saved(packed[: len(packed) // 2]).table("spans")) < 2000


def test_bad_events_are_counted_and_the_rest_read(saved):
    result = saved(SEAPI.replace('"ts":1002.000', '"ts":"soon"').replace('"ph":"b", ', '"ph":"b" '))
    assert rows(result) == [["outer"]]
    # The frame's end has lost its beginning too.
    assert sum("Left out" in notice for notice in result.notices) == 3


def test_a_counter_without_one_valid_value_is_left_out(saved):
    result = saved(SEAPI.replace('{"queue": 2}', '{"queue": "full"}'))
    assert rows(result) == [["outer"], ["inner"], ["frame"]]
    assert "Left out: 1 event without a valid time or value." in result.notices


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (b'{"traceEvents": []}', "without one whole event"),
        (b"\x1f\x8bnot gzip at all", "damaged gzip"),
        (b"[1, 2]", "not a result"),
    ],
)
def test_what_is_no_trace_gets_one_line(tmp_path, content, says):
    (tmp_path / "trace.json").write_bytes(content)
    assert says in refusal("report", tmp_path / "trace.json")


@pytest.mark.parametrize("writer", ["seapi", "unitrace"])
def test_a_real_run_gives_the_same_stages_and_layers(googlenet, tmp_path, saved, writer):
    shutil.copytree(googlenet / "facts", tmp_path / "facts")
    events = []
    for pid, tid, domain, name, start, end in constructed_vtune.tasks_of(sources.read(googlenet)):
        event = {"ph": "X", "pid": pid, "tid": tid, "ts": start / 1000, "dur": (end - start) / 1000}
        if writer == "seapi":
            event.update(cat=domain, name=name)
        else:
            event.update(cat="cpu_op", name=f"{domain}::{name}")
        events.append(event)
    rewritten = saved(json.dumps({"traceEvents": events}))
    original = itttrace.load(googlenet)
    for table in ("stages", "layers"):
        pd.testing.assert_frame_equal(rewritten.table(table), original.table(table))
