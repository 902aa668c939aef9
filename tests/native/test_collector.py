"""The collector, against a C client that is built with Intel's own header and static part."""

import json
import platform
import subprocess
from pathlib import Path

import pytest

import itttrace
from support import ROOT, cli, fixture


def build(output, *flags):
    ittapi = fixture("ittapi")
    source, static_part = Path(__file__).with_name("client.c"), ittapi / "lib" / "libittnotify.a"
    subprocess.run(
        ["cc", "-O1", "-g", *flags, f"-I{ittapi}/include", source, static_part, "-ldl", "-pthread", "-o", output],
        check=True,
    )
    return output


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    return build(tmp_path_factory.mktemp("client") / "client")


@pytest.fixture
def run(client, tmp_path):
    def trace(*args, **options):
        trace.output = cli("run", "-q", "-o", tmp_path / "result", "--", client, *args, **options).stdout
        return itttrace.load(tmp_path / "result")

    return trace


def counts(result):
    return result.table("hotspots").set_index("name")["count"].to_dict()


def test_every_kind_of_event_is_recorded(run):
    result = run("everything")
    spans = result.table("spans")
    assert list(zip(spans["name"], spans["kind"], spans["depth"], strict=True)) == [
        ("region", "region", 0),
        ("early", "task", 1),
        ("marker", "marker", 0),
        ("frame", "frame", 0),
        ("event", "event", 0),
        ("event", "event", 0),
    ]
    assert not spans["truncated"].any()
    assert spans["duration_ns"][3] >= 10_000_000
    assert spans["duration_ns"][4] > spans["duration_ns"][5]
    assert result.table("metadata")[["key", "value"]].values.tolist() == [
        ["large", 2**64 - 1],
        ["pair", -3],
        ["pair", 4],
        ["note", "more than sixteen bytes of text"],
        ["%d of %s", "3 of four"],
    ]
    counters = result.table("counters").groupby("name")["value"].apply(list)
    assert (counters["load"], counters["items"]) == ([0.25], [5, 4])
    assert result.notices == ["Ignored 1 event timed by a clock domain of the program's own."]


@pytest.mark.parametrize(("clock", "microseconds"), [("", 50_000), ("monotonic", 50_000), ("", 2_500_000)])
def test_times_agree_with_the_monotonic_clock_without_an_exit_handler(run, tmp_path, clock, microseconds):
    (span,) = run("timed", microseconds, env={"ITTTRACE_CLOCK": clock}).table("spans").itertuples()
    origin_ns = json.loads((tmp_path / "result" / "run.json").read_text())["origin_ns"]
    first, last = (int(word) - origin_ns for word in run.output.split())
    assert not span.truncated
    assert first - 20_000_000 < span.start_ns < first + 1000
    assert last - 1000 < span.start_ns + span.duration_ns < last + 20_000_000


def test_a_careless_client_loses_nothing(run):
    result = run("careless")
    assert counts(result) == {
        "outer": 1,
        "": 1,
        "caf\\xe9": 1,
        "interleaved": 1,
        "long loop": 1,
        "after closing": 100_000,
    }
    assert result.notices == ["Ignored 2 task ends without a begin."]


def test_tasks_beyond_the_deepest_stack_are_counted(run):
    result = run("deep", 70_000)
    spans = result.table("spans")
    assert (len(spans), spans["depth"].max(), spans["truncated"].sum()) == (65_536, 65_535, 0)
    assert result.notices == ["4,464 tasks nested too deep to be recorded were lost."]


def test_a_million_names_stay_apart(run):
    assert run("names", 1_000_000).table("hotspots")["name"].nunique() == 1_000_000


def test_a_library_can_be_unloaded(run, tmp_path):
    plugin = build(tmp_path / "plugin.so", "-shared", "-fPIC")
    assert counts(run("unloading", plugin)) == {"plugged": 20, "afterwards": 1}


def test_forking_among_busy_threads_records_no_event_twice(run):
    result = run("forks", 8)
    found = counts(result)
    assert (found["forking"], found["child"], found["batch"], found["name 49"]) == (10, 10, 800, 800)
    assert result.table("spans", name="child")["pid"].nunique() == 10
    assert result.notices == []


@pytest.mark.parametrize("sanitizer", ["address,undefined", "thread"])
@pytest.mark.parametrize("scenario", [("threads", 32), ("careless",), ("everything",)], ids=lambda words: words[0])
def test_the_collector_is_clean_under_sanitizers(tmp_path, sanitizer, scenario):
    flags = [f"-fsanitize={sanitizer}", "-fno-sanitize-recover=all"]
    sources, collector = sorted((ROOT / "native").glob("*.c")), tmp_path / "sanitized.so"
    warnings = ["-Wall", "-Wextra", "-Werror"]
    subprocess.run(["cc", "-O1", "-g", *warnings, *flags, "-shared", "-fPIC", *sources, "-o", collector], check=True)
    # ThreadSanitizer needs a fixed address layout on recent kernels.
    program = ["setarch", platform.machine(), "-R", build(tmp_path / "client", *flags), *scenario]
    done = cli("run", "-q", "-o", tmp_path / "result", "--", "env", f"INTEL_LIBITTNOTIFY64={collector}", *program)
    assert done.stderr == ""
    result = itttrace.load(tmp_path / "result")
    assert (
        len(result.table("spans")) == {"threads": 1 + 32 * 100 * 52, "careless": 100_005, "everything": 6}[scenario[0]]
    )
    if scenario[0] == "threads":
        assert result.table("counters", name="rounds")["value"].max() == 3200
