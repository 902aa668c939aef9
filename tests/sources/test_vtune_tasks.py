"""Tasks in VTune's reports. All are constructed: the summaries in text after real ones."""

import re

import pytest
from benchmark_logs import log, saved

NPU = """\
Elapsed Time: 20.000s
    Total Thread Count: 5

NPU Device Load
Device             NPU DDR Data Transferred
-----------------  ------------------------
Intel(R) AI Boost                    1.5 TB

NPU Top Compute Tasks
Computing Task (NPU)     Computing Task Time  Computing Task Count
-----------------------  -------------------  --------------------
zeAppendGraphExecute                 15.000s                12,000
zeAppendGraphInitialize               1.000s                     2

Top Tasks
Task Type               Task Time  Task Count  Average Task Time
----------------------  ---------  ----------  -----------------
zeFenceHostSynchronize    17.000s      12,002             0.001s
Collection and Platform Info
"""
OFFLOAD = """\
Elapsed Time: 5.000s
    GPU Time, % of Elapsed time: 60.0%

        GPU Time, % of Elapsed time
        GPU Engine        GPU Time  GPU Time, % of Elapsed time(%)
        ----------------  --------  ------------------------------
        Render and GPGPU    3.000s                           60.0%
        Blitter             0.500s                           10.0%

        Top Hotspots when GPU was idle
        Function  Module  CPU Time
        --------  ------  --------
        resize    demo      0.800s
        [Others]  N/A       0.200s

Hottest Host Tasks
Host Task     Task Time  % of Elapsed Time(%)  Task Count
------------  ---------  --------------------  ----------
aten::matmul     4.000s                 80.0%         700
aten::mm         4.000s                 80.0%         700

Hottest GPU Computing Tasks
Computing Task      Total Time  Execution Time  % of Total Time(%)  SIMD Width
------------------  ----------  --------------  ------------------  ----------
gemm<half, 8>           2.400s          2.300s               95.8%          16
[Others]                0.450s          0.400s               88.9%
[Outside any task]      0.150s              0s                0.0%
Collection and Platform Info
"""
OFFLOAD_CSV = """\
Hierarchy Level,Metric Name,Metric Value
0,Elapsed Time,5.000000
1,"GPU Time, % of Elapsed time",60.0
2,"GPU Time, % of Elapsed time",
2,GPU Engine,GPU Time,"GPU Time, % of Elapsed time(%)"
2,Render and GPGPU,3.000000,60.0
2,Blitter,0.500000,10.0
2,Top Hotspots when GPU was idle,
2,Function,Module,CPU Time
2,resize,demo,0.800000
2,[Others],N/A,0.200000
0,Hottest Host Tasks,
0,Host Task,Task Time,% of Elapsed Time(%),Task Count
0,aten::matmul,4.000000,80.0,700
0,aten::mm,4.000000,80.0,700
0,Hottest GPU Computing Tasks,
0,Computing Task,Total Time,Execution Time,% of Total Time(%),SIMD Width
0,"gemm<half, 8>",2.400000,2.300000,95.8,16
0,[Others],0.450000,0.400000,88.9,
0,[Outside any task],0.150000,0.0,0.0,
0,Collection and Platform Info,
1,Logical CPU Count,22
"""
GPU_HOTSPOTS = """\
Elapsed Time: 8.000s
    GPU Time: 6.000s
XVE Array Stalled/Idle: 71.0% of Elapsed time with GPU busy
    GPU L3 Bandwidth Bound: 81.0% of peak value

        Hottest GPU Computing Tasks Bound by GPU L3 Bandwidth
        Computing Task  Total Time
        --------------  ----------
        softmax             2.000s
    Occupancy: 40.0% of peak value

        Hottest GPU Computing Tasks with Low Occupancy
        Computing Task     Total Time
        -----------------  ----------
        softmax                2.000s
        reorder_weights_8      0.500s
Collection and Platform Info
    CPU
        Logical CPU Count: 22
"""
SECOND = 10**9


@pytest.fixture
def load(tmp_path):
    return lambda content: saved(tmp_path / "report", content)


def summary(result):
    return " ".join(result.summary().split())


def tasks(result, *columns):
    return result.table("hotspots")[list(columns)].to_numpy().tolist()


@pytest.mark.parametrize(
    "before",
    [
        "",
        "Generating a report" + " " * 30,
        "\rvtune: Executing actions 75 % Generating a report   ",
        "\rvtune: Executing actions 50 % Saving the result   ",
        log(layers=[]),  # the program's own output
    ],
)
def test_the_npus_work_stands_apart_from_the_hosts(load, before):
    result = load(before + NPU)
    assert tasks(result, "device", "name", "count", "total_ns", "share") == [
        ["NPU", "zeAppendGraphExecute", 12_000, 15 * SECOND, 15 / 16],
        ["NPU", "zeAppendGraphInitialize", 2, SECOND, 1 / 16],
        ["host", "zeFenceHostSynchronize", 12_002, 17 * SECOND, 0.85],
    ]
    assert "· 20.0 s" in summary(result)
    assert "1.50 TB transferred" in summary(result)


@pytest.mark.parametrize(
    "report",
    [
        OFFLOAD,
        OFFLOAD_CSV,
        OFFLOAD_CSV.replace(",[", ", ["),
        re.sub(r"(?m)^(\d),", r"\1.0,", OFFLOAD_CSV),  # as pandas saves the levels
    ],
)
def test_an_offload_summary_gives_the_gpus_time_and_kernels(load, report):
    result = load(report)
    assert tasks(result, "device", "name", "total_ns", "share") == [
        ["GPU", "gemm<half, 8>", 2_400_000_000, 0.8],
        ["host", "aten::matmul", 4 * SECOND, 0.8],
        ["host", "aten::mm", 4 * SECOND, 0.8],
    ]
    text = summary(result)
    assert "GPU time: 3.00 s, 60.0% of the elapsed 5.00 s (Render and GPGPU)." in text
    assert "GPU time: 500 ms, 10.0% of the elapsed 5.00 s (Blitter)." in text
    assert "sampled only while the GPU was idle" in text
    assert result.table("functions")["function"].tolist() == ["resize"]
    assert "Left out" not in text


def test_the_page_has_the_devices_work(load, tmp_path):
    load(OFFLOAD).report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "60.0% of the elapsed time; Render and GPGPU" in page
    assert "Hottest function while the GPU was idle" in page


def test_flagged_kernels_count_once_and_have_no_shares(load):
    result = load(GPU_HOTSPOTS)
    expected = [["softmax", 2 * SECOND], ["reorder_weights_8", SECOND // 2]]
    assert tasks(result, "name", "total_ns") == expected
    assert result.table("hotspots")["share"].isna().all()
    assert "GPU time: 6.00 s, 75.0% of the elapsed 8.00 s." in summary(result)


def test_a_summary_without_kernels_still_gives_the_gpus_time(load):
    result = load("Elapsed Time: 8.000s\n    GPU Time: 6.000s\nCollection and Platform Info\n")
    assert result.table("hotspots").empty
    assert "GPU time: 6.00 s" in summary(result)


def test_a_report_by_computing_task_joins_a_kernels_work_sizes(load):
    result = load(
        "Computing Task\tWork Size:Global\tComputing Task:Total Time\t"
        "Computing Task:Instance Count\n"
        "gemm\t64 x 64\t1.000000\t10\n"
        "gemm\t32 x 64\t2.000000\t30\n"
        "copy\t\t1.000000\t4\n"
    )
    assert tasks(result, "name", "count", "share") == [["gemm", 40, 0.75], ["copy", 4, 0.25]]


def test_time_outside_any_task_is_part_of_the_whole(load):
    result = load("Task Type,CPU Time\n[Outside any task],14.0\ndecode,5.0\nscale,1.0\n")
    assert tasks(result, "name", "share") == [["decode", 0.25], ["scale", 0.05]]
    assert "14.0 s (70.0%) is outside any task" in summary(result)


@pytest.mark.parametrize(
    "report",
    [
        "Task Type,CPU Time,Task Time\nframe,9.0,9.0\ndetect,7.0,7.0\n[Outside any task],1.0,\n",
        "Task Type,CPU Time\nframe,8.0\ndetect,8.0\n[Outside any task],1.0\n",
    ],
)
def test_tasks_that_may_nest_are_not_added_up(load, report):
    result = load(report)
    assert result.table("hotspots")[["self_ns", "share"]].isna().all(axis=None)
    assert "No total and no shares" in summary(result)
    assert "1.00 s of CPU time is outside any task" in summary(result)
    assert "17.0 s" not in summary(result)


@pytest.mark.parametrize(
    "report",
    [
        "Task Type,CPU Time\n[Outside any task],#VALUE!\ndecode,5.0\nscale,1.0\n",
        OFFLOAD_CSV.replace("0.450000", "#VALUE!"),
    ],
)
def test_without_a_row_the_whole_is_unknown(load, report):
    result = load(report)
    assert result.table("hotspots")["share"].isna()[0]
    assert "some rows of tasks could not be read" in summary(result)


def test_self_times_add_up_whatever_the_nesting(load):
    result = load("Task Type,Task Time:Total,Task Time:Self\nframe,8.0,2.0\ndetect,6.0,6.0\n")
    assert tasks(result, "name", "share") == [["detect", 0.75], ["frame", 0.25]]
