import json
from datetime import timedelta

import pytest
from benchmark_logs import LAYERS, log, results_of_2021, saved
from hypothesis import given
from hypothesis import strategies as st

import itttrace
from itttrace.errors import Error, Unavailable

MEANS = {"attend": 4_200_000, "project": 1_500_000, "embed": 300_000}
RESULTS_OF_2022 = """\
Count:          1000 iterations
Duration:       8000.00 ms
Latency:
    Median:     7.50 ms
    AVG:        8.00 ms
    MIN:        7.20 ms
    MAX:        9.10 ms
Throughput: 125.00 FPS
"""
CPP_CSV = """\
Configuration setup
topology;encoder
batch size;1

Execution results
compile model time (ms);410.50
total execution time (ms);8000.00
total number of iterations;1000
Median latency (ms);7.50
Percentile boundary;50
Average latency (ms);8.00
Min latency (ms);7.20
Max latency (ms);9.10
throughput;125.00
"""
PYTHON_CSV = """\
Execution results
total execution time (ms);8000.00
total number of iterations;1000
latency (ms);7.50
avg latency;8.00
min latency;7.20
max latency;9.10
group;x[1,8]
avg latency;2.00
throughput;125.00
"""
CPP_RESULTS = {
    "execution_time": 8000.0,
    "iterations_num": 1000,
    "latency_median": 7.5,
    "percentile_boundary": 50,
    "latency_avg": 8.0,
    "latency_min": 7.2,
    "latency_max": 9.1,
    "throughput": 125.0,
}
LATENCY = "Latency: median 7.50 ms, mean 8.00 ms, least 7.20 ms, most 9.10 ms."


@pytest.fixture
def load(tmp_path):
    return lambda content: saved(tmp_path / "log.txt", content)


def summary(result):
    return " ".join(result.summary().split())


def inferences(result):
    return result.table("stages").set_index("stage").loc["infer"]


def means(result):
    layers = result.table("layers")
    return dict(zip(layers["layer"], layers["mean_ns"], strict=True))


def old_lines(status, time):
    return "".join(
        f"{name:<30}{status:<15}{'layerType: ' + kind:<30}{f'realTime: {time(taken)}':<20}"
        f"{f'cpu: {time(taken)}':<20}execType: jit_FP32\n"
        for name, kind, taken in LAYERS
    )


def test_a_log_gives_its_stages_and_the_time_outside_layers(load):
    result = load(log())
    stages = result.table("stages")
    assert dict(zip(stages["stage"], stages["p50_ns"], strict=True)) == {
        "read": 31_000_000,
        "compile": 410_500_000,
        "first_infer": 21_000_000,
        "infer": 7_500_000,
    }
    assert set(stages["model"]) == {"encoder"}
    assert inferences(result)["per_second"] == 125
    assert LATENCY in summary(result)
    assert "Layers sum to 6.00 ms, so 2.00 ms of the mean (25.0%) is outside" in summary(result)


def test_the_page_has_the_same_figures(load, tmp_path):
    load(log()).report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    for figure in (LATENCY, "125 /s", "25.0% of the mean latency"):
        assert figure in page


def test_a_log_without_layers_says_how_to_get_them(load):
    result = load(log(layers=[]))
    assert inferences(result)["p50_ns"] == 7_500_000
    assert "125 frames a second" in summary(result)
    assert "with `-pc`" in summary(result)
    with pytest.raises(Unavailable, match="with `-pc`"):
        result.table("layers")


def test_the_findings_say_that_a_log_has_only_totals(load):
    (note,) = load(log())._table("findings").notes
    assert "totals and no single calls" in note


def test_the_page_does_not_give_away_the_logs_folder(load, tmp_path):
    load(log()).report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "No execution graph" in page
    assert str(tmp_path) not in page


def test_the_counters_of_2021_are_in_microseconds(load):
    result = load(old_lines("EXECUTED", str) + results_of_2021())
    assert means(result) == MEANS
    assert set(result.table("layers")["kernel"]) == {"jit_FP32"}
    assert inferences(result)[["count", "p50_ns", "per_second"]].tolist() == [1000, 7_500_000, 125]
    assert "gave no mean latency" in summary(result)


def test_the_counters_of_two_networks_are_not_averaged(load):
    lines = old_lines("EXECUTED", str)
    faces = f"[ INFO ] Performance counts for Faces\n{lines}"
    ages = f"[ INFO ] Performance counts for Ages\n{lines}"
    assert means(load(faces)) == MEANS
    with pytest.raises(Error, match=r"several networks \(Ages, Faces\)"):
        load(faces + ages)


def test_the_counters_of_python_in_2022_are_timedeltas_that_run_together(load):
    lines = old_lines("Status.EXECUTED", lambda taken: timedelta(microseconds=taken))
    assert "Status.EXECUTEDlayerType" in lines
    result = load(lines + RESULTS_OF_2022)
    assert means(result) == MEANS
    assert LATENCY in summary(result)


@pytest.mark.parametrize(
    "report",
    [
        CPP_CSV,
        CPP_CSV.replace(".", ","),
        CPP_CSV.replace(";", ","),
        PYTHON_CSV,
        json.dumps({"execution_results": CPP_RESULTS}),
    ],
)
def test_a_statistics_report_gives_what_the_log_does(load, report):
    assert f"{LATENCY} Throughput: 125 frames a second." in summary(load(report))


@pytest.mark.parametrize(
    "content",
    [
        log().replace("Median:", "90 percentile:"),
        CPP_CSV.replace("Median latency", "latency (90 percentile)"),
        json.dumps({"execution_results": CPP_RESULTS | {"percentile_boundary": 90}}),
    ],
)
def test_another_percentile_is_not_the_median(load, content):
    result = load(content)
    assert result.table("stages").set_index("stage")["p50_ns"].isna()["infer"]
    assert "Latency: p90 7.50 ms" in summary(result)


def test_the_iterations_that_ran_go_before_those_asked_for(load):
    report = {"configuration_setup": {"iterations_num": 0}, "execution_results": CPP_RESULTS}
    assert inferences(load(json.dumps(report)))["count"] == 1000


def test_a_mean_that_a_group_of_shapes_overwrote_is_left_out(load):
    results = {
        "total number of iterations": "9",
        "latency (ms)": "7.50",
        "avg latency": "2.00",
        "group": "x[1,8]",
    }
    assert "Latency: median 7.50 ms." in summary(load(json.dumps({"execution_results": results})))


def test_short_latencies_are_printed_in_microseconds(load):
    content = log(layers=[]).replace("7.50 ms", "750.25 us")
    assert inferences(load(content))["p50_ns"] == 750_250


def test_the_latency_of_one_shape_is_not_that_of_the_run(load):
    by_shape = "Latency for each data shape group:\n  Median: 1.00 ms\nThroughput"
    content = RESULTS_OF_2022.replace("    Median:     7.50 ms\n", "")
    assert "Latency: mean 8.00 ms" in summary(load(content.replace("Throughput", by_shape)))


def test_a_batch_multiplies_frames_but_not_inferences(load):
    result = load(log(batch=4))
    assert inferences(result)["per_second"] == 125
    assert "500 frames a second, in batches of 4" in summary(result)
    assert "2.00 ms of the mean" in summary(result)


def test_requests_with_a_stream_each_do_not_wait(load):
    assert "2.00 ms of the mean" in summary(load(log(requests=4, streams=4)))


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (log(requests=4, streams=2), "4.0 requests were in flight"),
        (log(device="NPU"), "the layers of an NPU"),
        (log(iterations=5, first=30), "the counters include the first inference"),
        (log(mean=5.0), "the layers sum to 6.00 ms"),
        (log().replace("4.200", "####"), "some layers are missing"),
        (log()[log().index("project") :], "some layers are missing"),
    ],
)
def test_no_time_outside_layers_is_given_where_the_subtraction_is_wrong(load, content, reason):
    assert f"The time outside layers is unknown: {reason}" in summary(load(content))


@pytest.mark.parametrize("last", [log(), log()[log().index("[Step 11") :]])
def test_of_several_runs_the_last_that_ended_is_read(load, last):
    failed = "[Step 1/11] Parsing and validating input arguments\n[ ERROR ] no such file\n"
    result = load(log(median=70, layers=[("attend", "MatMul", 60_000)]) + last + failed)
    assert means(result) == MEANS
    assert inferences(result)["p50_ns"] == 7_500_000
    assert "The file holds 3 runs, and this is number 2." in result.notices


def test_a_ci_jobs_times_are_no_part_of_a_name(load):
    stamped = [f"2031-03-04T10:00:00.1234567Z {line}" for line in log().splitlines(keepends=True)]
    result = load("".join(stamped))
    assert means(result) == MEANS
    assert LATENCY in summary(result)


def test_the_statistics_of_another_run_do_not_mix_with_a_log(load, tmp_path):
    other = "Configuration setup\ntarget device;GPU\n" + PYTHON_CSV.replace("8000", "9000")
    (tmp_path / "benchmark_report.csv").write_text(other)
    assert load(log()).table("models")["device"].tolist() == [""]


def test_a_failed_run_is_refused_with_the_cause(load):
    with pytest.raises(itttrace.Error, match="ends before any result"):
        load(log().partition("[Step 11")[0])


def test_totals_cannot_be_split(load):
    with pytest.raises(Unavailable, match="only benchmark_app's totals"):
        load(log()).table("stages", by="shape")


@pytest.mark.slow
@given(st.data())
def test_a_log_that_is_cut_anywhere_gives_no_wrong_figure(tmp_path_factory, data):
    content = log()
    start = data.draw(st.integers(0, len(content)))
    end = data.draw(st.integers(start, len(content)))
    try:
        result = saved(tmp_path_factory.getbasetemp() / "cut.txt", content[start:end])
        text = summary(result)
    except itttrace.Error:
        return
    assert set(means(result).values()) <= set(MEANS.values())
    assert "is outside them" not in text or "2.00 ms of the mean" in text
