import os
import shutil
import sqlite3
from contextlib import closing

import constructed_vtune
import pandas as pd
import pytest

import itttrace
from itttrace import sources
from itttrace.errors import Unavailable
from support import cli, refusal, shared

TASKS = [
    (7, 8, "app", "outer", 100, 900),
    (7, 8, "app", "inner", 200, 500),
    (7, 9, "app", "inner", 300, 400),
]


def real(name):
    return shared(f"vtune/results/{name}")


def writable_copy(name, tmp_path):
    copy = shutil.copytree(real(name), tmp_path / "copy", copy_function=shutil.copyfile)
    for folder in filter(os.path.isdir, [copy, *copy.rglob("*")]):
        folder.chmod(0o755)
    return copy


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in files}


def times(path, table="functions", key="function"):
    return itttrace.load(path).table(table).groupby(key)["cpu_ns"].sum().to_dict()


@pytest.mark.parametrize(
    ("result", "report", "tolerance_ns"),
    [
        ("2019-hotspots/A08", "2019-hotspots/top-down.csv", 1000),
        ("2022-paused/r000hs", "2022-paused/top_down.txt", 10**6),
        ("2022-paused/r000hs", "2022-paused/callstacks.txt", 10**6),
    ],
)
def test_functions_and_stacks_agree_with_the_report_that_vtune_made(result, report, tolerance_ns):
    assert times(real(result)) == pytest.approx(times(real(report)), abs=tolerance_ns)
    ours = times(real(result), "stacks", "stack")
    theirs = times(real(report), "stacks", "stack")
    assert ours == pytest.approx(theirs, abs=tolerance_ns)


def test_software_samples_give_the_published_figures():
    found = times(real("2019-hotspots"))
    assert round(found["distance"], -3) == 505_984_000
    assert round(found["__sqrt"], -3) == 177_812_000
    assert round(found["findNearestNode"], -3) == 104_154_000
    assert round(sum(times(real("2022-paused")).values()), -6) == 1_265_000_000


def test_hardware_samples_add_up_to_the_summary_that_vtune_printed():
    functions = itttrace.load(real("2020-uarch")).table("functions")
    assert functions["clockticks"].sum() == 121_128_000_000
    assert functions["instructions"].sum() == 252_588_000_000
    assert functions["function"][0] == "evolve"


def test_tasks_agree_with_the_raw_itt_stream():
    spans = itttrace.load(real("2020-itt-tasks")).table("spans")
    assert len(spans) == 81
    assert spans["tid"].nunique() == 21
    assert round(spans["duration_ns"].sum(), -3) == 7_830_405_000


def test_the_run_is_described():
    run = sources.read(real("2015-amplxe")).run
    assert run.command == ["./path.x", "-n", "2000"]
    assert run.versions["vtune"] == "Amplifier XE 2015 Update 3"
    assert run.machine["cores"] == "24"
    assert 1447204444 <= run.start_unix_ns / 1e9 < 1447204446  # collectionTimeBegin
    newer = sources.read(real("2025-hotspots")).run
    assert newer.duration_ns == 21_967_288_960  # totalElapsedTime


def test_overlapping_pauses_are_merged():
    trace = sources.read(real("2022-paused"))
    assert trace.paused == [(0, 4_613_401_997), (5_900_007_277, 5_993_960_755)]


@pytest.mark.parametrize(
    "part", ["", "A08", "A08/A08.amplxe", "A08/sqlite-db", "A08/sqlite-db/dicer.db"]
)
def test_a_result_opens_by_any_of_its_parts(part):
    assert len(times(real("2019-hotspots") / part)) == 5


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "2015-amplxe",
        "2019-hotspots",
        "2020-itt-tasks",
        "2020-uarch",
        "2022-paused",
        "2024-empty",
        "2025-hotspots",
    ],
)
def test_a_summary_is_printed_and_no_byte_changes(name, tmp_path):
    copy = writable_copy(name, tmp_path)
    before = contents(copy)
    assert "function" in cli("report", copy).stdout
    assert contents(copy) == before


def test_a_result_without_samples_says_why():
    said = refusal("report", real("2024-empty"), "--table", "functions")
    assert "has no sampled functions" in said


@pytest.mark.slow
def test_a_real_run_gives_the_same_stages_and_layers_from_a_database(googlenet, tmp_path):
    trace = sources.read(googlenet)
    tasks = constructed_vtune.tasks_of(trace)
    result = constructed_vtune.write(tmp_path / "r000hs", tasks, duration_ns=trace.run.duration_ns)
    shutil.copytree(googlenet / "facts", tmp_path / "facts")
    for table in ("stages", "layers"):
        ours = itttrace.load(googlenet).table(table)
        theirs = itttrace.load(result).table(table)
        assert len(ours) >= 3
        pd.testing.assert_frame_equal(ours, theirs)


def test_nesting_comes_from_containment_on_a_thread(tmp_path):
    tasks = [*TASKS, (7, 9, "app", "open", 500, None)]
    result = constructed_vtune.write(tmp_path / "r", tasks, duration_ns=1000)
    spans = itttrace.load(result).table("spans").sort_values("start_ns")
    assert spans[["name", "depth", "self_ns", "truncated"]].to_numpy().tolist() == [
        ["outer", 0, 500, False],
        ["inner", 1, 300, False],
        ["inner", 0, 100, False],
        ["open", 0, 500, True],
    ]


def test_an_unfinalized_result_says_what_to_run():
    assert "`vtune -finalize -r " in refusal("report", real("2025-no-database"), env={"PATH": ""})


@pytest.mark.slow
def test_an_unfinalized_result_is_finalized_in_a_copy(tmp_path):
    result = constructed_vtune.write(tmp_path / "r", TASKS)
    (result / "sqlite-db").rename(result / "data.0")
    before = contents(result)
    vtune = constructed_vtune.install_stand_in(tmp_path / "bin")
    env = {"PATH": str(vtune.parent)}
    assert "outer" in cli("report", result, "--table", "hotspots", env=env).stdout
    assert contents(result) == before
    assert "No raw data" in refusal("report", result, env={**env, "STAND_IN_ERROR": "No raw data"})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("damage", "says"),
    [
        (lambda data: b"", "not finalized"),
        (lambda data: data[:5000], "damaged or incomplete VTune database"),
        (lambda data: b"x" * 5000, "damaged or incomplete VTune database"),
        (lambda data: b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
)
def test_a_damaged_database_gets_one_line(tmp_path, damage, says):
    database = constructed_vtune.write(tmp_path / "r", TASKS) / "sqlite-db" / "dicer.db"
    database.write_bytes(damage(database.read_bytes()))
    assert says in refusal("report", tmp_path / "r", env={"PATH": ""})


def test_another_programs_database_is_named_as_such(tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.db")) as database:
        database.execute("CREATE TABLE notes(text)")
    assert "SQLite database without VTune's tables" in refusal("report", tmp_path / "other.db")


def test_a_locked_database_gets_one_line(tmp_path):
    result = constructed_vtune.write(tmp_path / "r", TASKS)
    with closing(sqlite3.connect(result / "sqlite-db" / "dicer.db")) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        assert "locked" in refusal("report", result)


def test_rows_in_a_write_ahead_log_are_read(tmp_path):
    result = constructed_vtune.write(tmp_path / "r", TASKS)
    with closing(sqlite3.connect(result / "sqlite-db" / "dicer.db")) as writer:
        writer.executescript("PRAGMA journal_mode=WAL")
        writer.executescript("INSERT INTO task_data SELECT * FROM task_data")
        assert sources.read(result).run.span_count == 6


def test_a_folder_of_several_results_asks_for_one(tmp_path):
    for name in ("r000hs", "r001hs"):
        constructed_vtune.write(tmp_path / name)
    assert "holds 2 VTune results" in refusal("report", tmp_path)


def test_missing_hardware_samples_are_counted_and_the_tasks_kept(tmp_path):
    copy = writable_copy("2020-itt-tasks", tmp_path)
    chunk = copy / "r019hs/sqlite-db/pmu_data/end_tsc/0"
    record_size = 72
    os.truncate(chunk, 23 * record_size + 5)
    notices = sources.read(copy).notices
    assert any("5,000 of 5,023 hardware samples" in notice for notice in notices)
    shutil.rmtree(chunk.parent)
    assert sources.read(copy).run.span_count == 81
    with pytest.raises(Unavailable, match="pmu_data"):
        times(copy)


def test_older_event_names_are_read_and_counted_events_are_no_samples(tmp_path):
    copy = writable_copy("2020-uarch", tmp_path)
    with closing(sqlite3.connect(copy / "vtune_results/sqlite-db/dicer.db")) as database:
        database.executescript(
            """UPDATE dd_sample_event_type AS t
               SET name = (SELECT value FROM dd_sample_event_name WHERE rowid = t.name);
               DROP TABLE dd_sample_event_name"""
        )
        assert times(copy) == times(real("2020-uarch"))
        database.executescript("UPDATE dd_sample_event_type SET events_per_sample = 0")
    with pytest.raises(Unavailable, match="only counted"):
        times(copy)


@pytest.mark.parametrize("entity", ['SYSTEM "{secret}"', '"SECRET"'])
def test_xml_entities_are_not_expanded(tmp_path, entity):
    result = constructed_vtune.write(tmp_path / "r", TASKS)
    (tmp_path / "secret").write_text("SECRET")
    declared = entity.format(secret=(tmp_path / "secret").as_uri())
    doctype = f"<!DOCTYPE root [<!ENTITY e {declared}>]>"
    (result / "r.vtune").write_text(f"{doctype}<root><hostname>&e;</hostname></root>")
    trace = sources.read(result)
    assert trace.run.machine == {}
    assert trace.run.span_count == 3
    assert any("DOCTYPE" in notice for notice in trace.notices)


def altered(result, script):
    with closing(sqlite3.connect(result / "sqlite-db" / "dicer.db")) as database:
        database.executescript(script)
    return result


def test_an_old_result_without_elapsed_time_has_its_frames_by_domain(tmp_path):
    result = constructed_vtune.write(tmp_path / "r", samples=[(7, 8, 100, 900, ["app!main"])])
    start = constructed_vtune.ticks(200)
    end = constructed_vtune.ticks(500)
    altered(
        result,
        f"""DROP TABLE global_elapsed_time_data;
            INSERT INTO dd_domain(rowid, name) VALUES (4, 'main$omp$parallel');
            CREATE TABLE dd_frame AS SELECT 4 AS domain;
            CREATE TABLE frame_data AS SELECT {start} AS start_tsc, {end} AS end_tsc, 1 AS attr""",
    )
    spans = itttrace.load(result).table("spans")
    rows = spans[["pid", "name", "start_ns", "duration_ns"]].to_numpy().tolist()
    assert rows == [[7, "main$omp$parallel", 100, 300]]
    assert sources.read(result).run.duration_ns == 800


def test_hardware_samples_inside_the_database_are_timed_by_the_frequency(tmp_path):
    result = altered(
        constructed_vtune.write(tmp_path / "r", samples=[(7, 8, 100, 900, ["app!main"])]),
        """ALTER TABLE cpu_data RENAME TO pmu_data;
           UPDATE pmu_data SET count = 6000;
           UPDATE dd_sample SET event_type = 1;
           CREATE TABLE dd_sample_event_type AS SELECT 'CPU_CLK_UNHALTED.THREAD' AS name;
           CREATE TABLE dd_marker_info AS SELECT 2000000000 AS cpu_frequency""",
    )
    assert times(result) == {"main": 3000}
    assert any("base frequency" in notice for notice in sources.read(result).notices)
