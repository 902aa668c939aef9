import json
import re
import resource
import shutil
from collections import Counter
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from perfetto import perfetto

import itttrace
from itttrace.old_analysis.spans import spans
from itttrace.render.exports import chrome, folded, parquet
from itttrace.render.exports.schema import COLUMNS
from itttrace.trace import Run, Series, Trace
from itttrace.trace.spans import Kind, Label, SpanTable
from support import ROOT, cli, refusal, shared, traced

SPAN = ["pid", "tid", "name", "start_ns", "duration_ns", "self_ns", "depth", "truncated"]
SLICES = "select category, name, ts, dur from slice"


@pytest.fixture(scope="module")
def results(googlenet, tmp_path_factory):
    found = {"googlenet": googlenet}
    for name, program in (("queues", ["two_queues.py"]), ("hostile", ["hostile_layers.py", 3])):
        traced(folder := tmp_path_factory.mktemp(name), *program)
        found[name] = folder / "result"
    return found


@pytest.fixture(scope="module")
def viewer():
    with perfetto() as ui:
        yield ui


def constructed(rows, truncated=None):
    """Of rows of tid, label, start and end. The label is a Kind, or one more for a second task."""
    labels = [*(Label("app", kind.name, kind) for kind in Kind), Label("app", "other")]
    tid, label, start, end = np.array(rows).T
    source = SpanTable(np.ones_like(tid), tid, label, start, end, truncated)
    return Trace(Run(Path("constructed"), "Chrome trace", pid=1, span_count=len(rows)), labels, source)


def as_slices(table):
    durations = table["duration_ns"].mask(table["truncated"], -1)
    names = [json.dumps(name, ensure_ascii=False)[1:-1] for name in table["name"]]  # Perfetto 52 leaves escapes in
    return Counter(zip(table["domain"], names, table["start_ns"], durations, strict=True))


def stacks(text):
    return {stack: int(ns) for stack, ns in (line.rsplit(" ", 1) for line in text.splitlines())}


@pytest.mark.parametrize(("name", "file"), [("googlenet", "a.json"), ("queues", "a.json.gz"), ("hostile", "a.json")])
def test_perfetto_opens_every_span(viewer, results, tmp_path, name, file):
    cli("export", results[name], "-o", tmp_path / file)
    viewer.open(tmp_path / file)
    result = itttrace.load(results[name])
    assert viewer.import_errors() == []
    assert Counter(viewer.query(SLICES)) == as_slices(result.table("spans"))
    assert ("main",) in viewer.query("select name from thread")
    samples = "select value from counter join counter_track t on track_id = t.id where name = 'memory.resident bytes'"
    assert [value for (value,) in viewer.query(samples)] == list(result.table("counters", name="memory.resident").value)
    arrows = "select a.ts, b.ts from flow join slice a on a.id = slice_out join slice b on b.id = slice_in order by 1"
    started = result.table("inferences").query("mode == 'async'")
    assert viewer.query(arrows) == list(zip(started["submit_ns"], started["start_ns"], strict=True))
    assert len(started) == (12 if name == "queues" else 0)


def test_perfetto_opens_spans_that_straddle_or_never_end(viewer, tmp_path):
    random = np.random.default_rng(0)
    start = random.integers(0, 3000, 1500) + 86_400 * 10**9
    label, truncated = random.integers(0, len(Kind) + 1, 1500), random.random(1500) < 0.02
    truncated &= label != Kind.MARKER
    end = np.where(truncated, start.max() + 50, start + random.integers(0, 40, 1500) * (label != Kind.MARKER))
    trace = constructed(np.column_stack((random.choice([1, 2, -7, 2**40], 1500), label, start, end)), truncated)
    trace.counters = [Series("odd", "", np.array([-5, 1, 2, 3]), np.array([1, np.nan, np.inf, 4]))]
    (tmp_path / "a.json").write_text("".join(chrome.text(trace)))
    viewer.open(tmp_path / "a.json")
    assert viewer.import_errors() == []
    assert Counter(viewer.query(SLICES)) == as_slices(spans(trace))
    assert viewer.query("select ts, value from counter") == [(3, 4)]


def test_no_name_keeps_perfetto_from_opening_the_trace(viewer, tmp_path):
    names = ["C:\\", "\\\\", '"}\\"', "}{]", "\0", "", "😀"]
    trace = constructed([(1, label, 10 * label, 10 * label + 5) for label in range(len(names))])
    trace.labels, trace.run.command, trace.threads = [Label(name, name) for name in names], names[:1], {(1, 1): "\\"}
    (tmp_path / "a.json").write_text("".join(chrome.text(trace)), encoding="utf-8")
    viewer.open(tmp_path / "a.json")
    assert viewer.import_errors() == [] and len(viewer.query(SLICES)) == len(names)
    assert list(itttrace.load(tmp_path / "a.json").table("spans")["name"]) == names


@pytest.mark.parametrize("name", ["googlenet", "queues", "hostile"])
def test_our_reader_gets_the_same_tables_from_the_chrome_export(results, tmp_path, name):
    (tmp_path / "a.json").write_text(cli("export", results[name], "--format", "chrome").stdout)
    assert json.loads((tmp_path / "a.json").read_text())["traceEvents"]
    original, again = itttrace.load(results[name]), itttrace.load(tmp_path / "a.json")
    same = {"spans": ["tid", "domain", "name", "duration_ns", "self_ns", "depth"]}
    if name != "queues":  # only the facts tell apart two models whose first calls are in flight together
        same |= {
            "layers": ["model", "layer", "type", "count", "total_ns"],
            "stages": ["model", "stage", "count", "total_ns"],
        }
    for table, columns in same.items():
        pd.testing.assert_frame_equal(again.table(table)[columns], original.table(table)[columns])


def test_folded_stacks_have_each_layers_self_time(results):
    result = itttrace.load(results["googlenet"])
    times = stacks(cli("export", results["googlenet"], "--format", "folded").stdout)
    assert sum(times.values()) == result.table("spans")["self_ns"].sum()
    (stack,) = [stack for stack in times if stack.endswith(";conv2/3x3")]
    assert stack.startswith("infer googlenet;")
    assert times[stack] == result.table("layers").set_index("layer").loc["conv2/3x3", "self_ns"]


def test_a_name_cannot_add_a_frame_or_a_line(results):
    leaves = {
        stack.rpartition(";")[2] for stack in stacks("".join(folded.text(itttrace.load(results["hostile"])._trace)))
    }
    assert {"</script>=1+1:[red]", "\\x1b[31mred\\nline", "卷积层/注意力"} <= leaves


@pytest.mark.parametrize("path", ["results/2025-hotspots", "results/2020-itt-tasks", "reports/hotspots-2015-comma.csv"])
def test_folded_stacks_of_vtune_are_its_samples(path):
    result = itttrace.load(shared(f"vtune/{path}"))
    assert sum(stacks("".join(folded.text(result._trace))).values()) == result.table("functions")["cpu_ns"].sum()


ROWS = st.lists(
    st.tuples(st.integers(1, 2), st.sampled_from([0, 2, 6]), st.integers(0, 30), st.integers(0, 30)), min_size=1
)


@given(ROWS, st.integers(1, 5))
def test_the_edges_of_chunks_change_nothing(rows, size):
    trace = constructed([(tid, label, start, start + length + 1) for tid, label, start, length in rows])
    table, lines, events = spans(trace), list(folded.text(trace)), "".join(chrome.text(trace))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("itttrace.trace.spans.CHUNK", size)
        assert list(folded.text(trace)) == lines and "".join(chrome.text(trace)) == events
        pid, tid, _, start, duration, self_ns, depth, _ = np.concatenate(list(parquet._with_self_times(trace)), axis=1)
    streamed = sorted(zip(pid, tid, start, duration, self_ns.clip(0), depth, strict=True))
    assert streamed == sorted(table[["pid", "tid", *SPAN[3:7]]].itertuples(index=False, name=None))


def test_a_parquet_file_has_the_table_with_its_exact_names(results, tmp_path):
    result = itttrace.load(results["hostile"])
    for table, columns in (("spans", SPAN), ("layers", ["layer", "total_ns", "flops"])):
        cli("export", results["hostile"], "-o", tmp_path / "a.parquet", *["--table", table] * (table != "spans"))
        written = pd.read_parquet(tmp_path / "a.parquet")
        assert sorted(written[columns].to_numpy().tolist()) == sorted(result.table(table)[columns].to_numpy().tolist())
        assert written["run"].nunique() == written["host"].nunique() == 1


def test_the_schema_names_only_columns_that_the_tables_have(results):
    result = itttrace.load(results["googlenet"])
    others = {"functions": "vtune/results/2025-hotspots", "energy": "power/pcm_2024_client.csv"}
    for name in COLUMNS.keys() - {"runs"}:
        table = (itttrace.load(shared(others[name])) if name in others else result).table(name)
        assert COLUMNS[name].keys() <= set(table), name


def test_the_documented_query_runs_over_results_of_many_machines(results, tmp_path):
    elsewhere = shutil.copytree(results["googlenet"], tmp_path / "elsewhere")
    manifest = json.loads((elsewhere / "run.json").read_text())
    manifest["machine"].update(host="edge-7", cpu="Another CPU")
    (elsewhere / "run.json").write_text(json.dumps(manifest))
    (tmp_path / "meter.csv").write_text("time,watts\n0,5\n1,6\n2,5\n")
    copy = shutil.copytree(elsewhere, tmp_path / "copy")
    for result in (results["googlenet"], elsewhere, copy, tmp_path / "meter.csv"):
        cli("export", result, "--format", "parquet", "-o", tmp_path / "fleet")
    for name in COLUMNS:
        first, *others = map(pq.read_schema, (tmp_path / "fleet" / name).iterdir())
        assert others == [first] * 2
    (query,) = re.findall(r"```sql\n(.*?)```", (ROOT / "docs" / "exports.md").read_text(), re.DOTALL)
    found = duckdb.sql(query.replace("'fleet/", f"'{tmp_path}/fleet/")).df().set_index(["host", "type"])
    types = itttrace.load(elsewhere).table("layers", by="type").set_index("type")
    assert len(found) == 2 * len(types) and found.loc["edge-7", "cpu"].unique().tolist() == ["Another CPU"]
    assert found.loc[("edge-7", "Convolution"), "ms"] == pytest.approx(types.loc["Convolution", "self_ns"] / 12e6)


@pytest.mark.parametrize("flags", ["-o a.json", "-o a.json.gz", "-o a.folded", "-o a.parquet", "--format parquet -o a"])
def test_a_failed_write_keeps_the_earlier_files(googlenet, tmp_path, flags):
    def files():
        return {path: (path.stat().st_ino, path.read_bytes()) for path in tmp_path.rglob("*") if path.is_file()}

    def small():
        resource.setrlimit(resource.RLIMIT_FSIZE, (7000, 7000))

    cli("export", googlenet, *flags.split(), cwd=tmp_path)
    before = files()
    assert "cannot write" in refusal("export", googlenet, *flags.split(), cwd=tmp_path, preexec_fn=small)
    assert files() == before


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        ("-o a.txt", "--format"),
        ("--format parquet", "-o PATH"),
        ("-o a.json --table spans", "does not take --table"),
        ("--format parquet -o meter.csv/a", "cannot write"),
        ("--format chrome -o meter.csv", "is the input"),
        ("-o a.folded", "no call stacks"),
        ("-o a.parquet", "no spans"),
    ],
)
def test_bad_usage_gets_one_line_and_writes_nothing(tmp_path, flags, says):
    (tmp_path / "meter.csv").write_text("time,watts\n0,5\n1,6\n2,5\n")
    assert says in refusal("export", "meter.csv", *flags.split(), cwd=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["meter.csv"]
