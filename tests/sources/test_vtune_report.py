import csv
import io
import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import itttrace
from itttrace import sources
from itttrace.errors import Unavailable
from support import cli, refusal, shared

# Constructed after the user guide, as no real one was found.
BY_TASK = """\
Task Domain\tTask Type\tCPU Time\tTask Time\tTask Count\tAverage Task Time
ov::op::cpu::details\tconv1\t1.500000\t0.750000\t1200\t0.000625
[Unknown]\t[Outside any task]\t0.400000\t\t\t
"""
CSV_SUMMARY = """\
Hierarchy Level,Metric Name,Metric Value
0,Elapsed Time,2.500000
1,CPU Time,2.000000
0,Top Hotspots,
1,Function,Module,CPU Time,% of CPU Time(%)
1,"gemm<float, 4>",libmkl.so,1.500000,75.0
1,[Others],N/A,0.500000,25.0
0,Top Tasks,
1,Task Type,Task Time,Task Count,Average Task Time
1,decode,0.900000,3,0.300000
0,Collection and Platform Info,
1,Bandwidth,118.0,7.4,1.8
"""


def real(name):
    return shared(f"vtune/reports/{name}")


def cells(table, *columns):
    return table[list(columns)].to_numpy().tolist()


@pytest.fixture
def saved(tmp_path):
    def save(content, encoding="utf-8"):
        (tmp_path / "report").write_bytes(content.encode(encoding))
        return itttrace.load(tmp_path / "report")

    return save


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "function", "module", "cpu_ns", "rows"),
    [
        (
            "callstacks-python-pybind.csv",
            "inUnitCircle",
            "montecarlopi.cp37-win_amd64.pyd",
            409_452_000,
            4,
        ),
        ("console-tasks-windows.txt", "func@0x1402ad480", "bench_vtune.exe", 5_626_000_000, 5),
        ("gui-export-uarch-pytorch.tsv", "decode_mcu", None, 1_794_967_000_000, 321),
        ("hotspots-2015-comma.csv", "square", "path.x", 14_828_551_000, 10),
        ("hotspots-2015-noise.txt", "square", "path.x", 43_227_000_000, 11),
        ("hotspots-python-module.csv", "_int_free", "libc.so.6", 10_000_000, 2),
        ("hotspots-pytorch-comma.csv", "gomp_team_barrier_wait_end", "libgomp.so.1", 33_988_000, 6),
        ("topdown-tab.txt", "distance", "rrt", 7_968_000, 2),
    ],
)
def test_real_reports_give_their_functions(name, function, module, cpu_ns, rows):
    table = itttrace.load(real(name)).table("functions").set_index("function")
    assert len(table) == rows
    assert table["module"].fillna("")[function] == (module or "")
    assert table["cpu_ns"][function] == cpu_ns
    assert table.index[0][:8] in cli("report", real(name)).stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("reports/console-python-start-paused.txt", "no rows"),
        ("reports/hotspots-header-only.csv", "no rows"),
        ("reports/summary-hpc-tab.csv", "summary lists none"),
        ("reports/summary-uarch-hybrid-comma.csv", "summary lists none"),
        ("results/2020-uarch/console.txt", "summary lists none"),
        ("results/2022-paused/hotspots.txt", "by Source File, Source Line"),
    ],
)
def test_real_reports_without_functions_open_and_say_why(name, reason):
    assert reason in cli("report", shared(f"vtune/{name}")).stdout
    with pytest.raises(Unavailable, match=reason):
        itttrace.load(shared(f"vtune/{name}")).table("functions")


def test_a_capture_of_errors_gives_their_cause():
    assert "no hardware counters" in refusal("report", real("errors-no-pmu.txt"))


def test_a_summary_gives_its_run_its_shares_and_its_tasks():
    result = itttrace.load(real("console-tasks-windows.txt"))
    shares = result.table("functions")["share"]
    assert shares.round(3).tolist() == [0.122, 0.117, 0.102, 0.098, 0.097]
    tasks = cells(result.table("hotspots"), "name", "count", "total_ns")
    assert tasks[0] == ["MKL_N131072_K4_CLOSE", 1, 2_774_000_000]
    run = sources.read(real("summary-hpc-tab.csv")).run
    assert run.duration_ns == 2_571_565_000
    assert run.command[1] == "-f"
    assert run.machine["cores"] == "40"
    assert pd.Timestamp(run.start_unix_ns).isoformat() == "2025-09-26T23:06:02"


def test_vtunes_own_modules_are_marked():
    table = itttrace.load(real("hotspots-2015-noise.txt")).table("functions")
    assert table.loc[table["overhead"], "module"].tolist() == ["libtpsstool.so"]


def test_a_csv_summary_holds_tables_among_its_metrics(saved):
    result = saved(CSV_SUMMARY)
    functions = cells(result.table("functions"), "function", "cpu_ns", "share")
    assert functions == [["gemm<float, 4>", 1_500_000_000, 0.75]]
    tasks = cells(result.table("hotspots"), "name", "count", "total_ns")
    assert tasks == [["decode", 3, 900_000_000]]


def test_a_report_by_task_gives_totals_and_no_timeline(saved):
    result = saved(BY_TASK)
    tasks = cells(result.table("hotspots"), "name", "count", "total_ns")
    assert tasks == [["conv1", 1200, 750_000_000]]
    with pytest.raises(Unavailable, match="by Task Domain, Task Type"):
        result.table("functions")


def test_a_task_with_only_cpu_time_says_so(saved):
    result = saved(
        "Column filter is ON.\n"
        "Task Type;CPU Time\n"
        "convolution;1451,459338\n"
        "[Outside any task];280,489764\n"
    )
    assert result.table("hotspots")["total_ns"].tolist() == [1_451_459_338_000]
    assert any("CPU time sampled" in notice for notice in result.notices)


def test_a_report_by_task_and_function_joins_them(saved):
    result = saved("Task Type,Function,CPU Time\nload,memcpy,1.0\ninfer,memcpy,2.0\n")
    table = result.table("functions", by="task")
    assert cells(table, "task", "cpu_ns") == [["infer", 2 * 10**9], ["load", 10**9]]


def test_a_report_of_hardware_events_leaves_cpu_time_empty(saved):
    result = saved("Function,Hardware Event Count:CPU_CLK_UNHALTED.THREAD\nf,3000\ng,1000\n")
    table = result.table("functions")
    assert table["cpu_ns"].isna().all()
    assert cells(table, "clockticks", "share") == [[3000, 0.75], [1000, 0.25]]


def test_a_spreadsheets_total_is_no_function(saved):
    result = saved("Function,CPU Time,Module\nf,1.0,a.so\nTotal,2.0,a.so\nTotal,3.0,\n")
    table = result.table("functions")
    assert table["cpu_ns"].sum() == 3 * 10**9


def test_indentation_counts_before_and_after_the_opening_quote(saved):
    report = (
        "Function Stack,CPU Time:Total,CPU Time:Self\n"
        "Total,100,0\n"
        " main,100,0\n"
        '  "f<a, b>",100,1\n'
        '"   g<a, b>",50,2\n'
    )
    stacks = saved(report).table("stacks")
    assert stacks["stack"].tolist() == ["main;f<a, b>;g<a, b>", "main;f<a, b>"]


def test_rows_unfolded_in_the_gui_are_not_counted_twice(saved):
    result = saved("Function / Call Stack\tCPU Time\nf\t1,794.967s\n main\t1,794.967s\ng\t12.5ms\n")
    table = result.table("functions")
    assert table["cpu_ns"].tolist() == [1_794_967_000_000, 12_500_000]


def semicolons(content):
    """As a spreadsheet in German saves it."""
    out = io.StringIO()
    writer = csv.writer(out, delimiter=";")
    for row in csv.reader(io.StringIO(content)):
        writer.writerow(re.sub(r"^(\d+)\.(\d+)$", r"\1,\2", cell) for cell in row)
    return out.getvalue()


def among_other_lines(content):
    return f"Monday's run, CPU time\n\nwar:Column filter is ON.\n{content}\n\n$ exit"


def glued_to_progress(content):
    return f"\rvtune: Executing actions 75 % Generating a report{' ' * 30}{content}"


@pytest.mark.parametrize("name", ["hotspots-pytorch-comma.csv", "callstacks-python-pybind.csv"])
@pytest.mark.parametrize(
    ("change", "encoding"),
    [
        (semicolons, "utf-8-sig"),
        (lambda content: content.replace("\n", "\r\n"), "utf-16"),
        (among_other_lines, "utf-8"),
        (glued_to_progress, "utf-8"),
        (lambda content: content.replace("\n", "\n\n"), "utf-8"),
        (lambda content: f"\x1b[32m{content}\x1b[0m", "utf-8"),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_figures(saved, name, change, encoding):
    result = saved(change(real(name).read_text()), encoding)
    original = itttrace.load(real(name))
    pd.testing.assert_frame_equal(result.table("functions"), original.table("functions"))
    assert not any("Left out" in notice for notice in result.notices)


@pytest.mark.parametrize(
    "content",
    [
        "Function,CPU Time,Module\nf,1.25,a.so\ng,12",
        "Function  CPU Time\n--------  --------\nf           1.250s\ng          12",
    ],
)
def test_a_row_that_is_cut_off_is_left_out_and_counted(saved, content):
    result = saved(content)
    assert result.table("functions")["function"].tolist() == ["f"]
    assert any("1 line cut off" in notice for notice in result.notices)


def test_the_stacks_of_a_damaged_hotspot_do_not_go_to_its_neighbour(saved):
    result = saved(
        "Function,Function Stack,CPU Time\nf,,2.0\n,main,2.0\n,,\ng,,#VALUE!\n,main,1.0\n"
    )
    assert cells(result.table("stacks"), "stack", "cpu_ns") == [["main;f", 2 * 10**9]]


def test_decimal_commas_between_commas_are_refused(saved):
    with pytest.raises(itttrace.Error, match="csv-delimiter semicolon"):
        saved("Function,CPU Time,Module\nf,1,25,a.so\n")


@pytest.mark.slow
@given(st.data())
def test_a_mangled_report_never_gives_a_traceback(tmp_path_factory, data):
    names = ["callstacks-python-pybind.csv", "console-tasks-windows.txt", "topdown-tab.txt"]
    content = real(data.draw(st.sampled_from(names))).read_bytes()
    start = data.draw(st.integers(0, len(content)))
    end = start + data.draw(st.integers(0, 3000))
    noise = data.draw(st.binary(max_size=4))
    path = tmp_path_factory.getbasetemp() / "mangled"
    path.write_bytes(content[:start] + noise + content[end:])
    try:
        table = itttrace.load(path).table("functions")
    except itttrace.Error as error:
        assert "\n" not in str(error)
    else:
        assert (table["cpu_ns"] >= 0).all()
