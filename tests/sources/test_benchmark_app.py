import csv
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import itttrace
from support import cli, onnx_topology, refusal

AVERAGE = "benchmark_average_counters_report.csv"
# As from the C++ tool, which ends each line with the delimiter and has a block for each request.
DETAILED = """\
layerName;execStatus;layerType;execType;realTime (ms);cpuTime (ms);
conv;a;EXECUTED;Convolution;jit_avx2_FP32;1.000000;1.000000;
relu;NOT_RUN;Relu;undef;0.000000;0.000000;
Total;;;;1;1;

layerName;execStatus;layerType;execType;realTime (ms);cpuTime (ms);
conv;a;EXECUTED;Convolution;jit_avx2_FP32;2.000000;2.000000;
Total;;;;2;2;
"""
# As on a CPU with bf16. The input is converted in each inference, and the bias only once.
BF16_GRAPH = """\
<net name="tiny" version="11">
  <layers>
    <layer id="0" name="x" type="Input"><data execOrder="0" execTimeMcs="not_executed"/></layer>
    <layer id="1" name="x_f32_bf16" type="Reorder"><data execOrder="1" execTimeMcs="5"/></layer>
    <layer id="2" name="bias" type="Const"><data execOrder="2" execTimeMcs="not_executed"/></layer>
    <layer id="3" name="flat" type="Reshape"><data execOrder="3" execTimeMcs="1"/></layer>
    <layer id="4" name="flat_f32_bf16" type="Reorder"><data execOrder="4" execTimeMcs="9"/></layer>
    <layer id="5" name="conv" type="Convolution"><data execOrder="5" execTimeMcs="70"/></layer>
  </layers>
  <edges>
    <edge from-layer="0" from-port="0" to-layer="1" to-port="0"/>
    <edge from-layer="2" from-port="0" to-layer="3" to-port="0"/>
    <edge from-layer="3" from-port="1" to-layer="4" to-port="0"/>
    <edge from-layer="1" from-port="1" to-layer="5" to-port="0"/>
    <edge from-layer="4" from-port="1" to-layer="5" to-port="1"/>
  </edges>
</net>
"""


def benchmark(folder, *flags):
    tool = Path(sys.executable).with_name("benchmark_app")
    command = [tool, "-m", onnx_topology("squeezenet"), "-niter", "4", "-hint", "latency", *flags]
    done = subprocess.run(command, cwd=folder, check=True, capture_output=True)
    (folder / "console.log").write_bytes(done.stdout)
    return folder


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    flags = ("-report_type", "average_counters", "-exec_graph_path", "graph.xml", "-pc")
    return benchmark(tmp_path_factory.mktemp("benchmark"), *flags)


def means(path):
    layers = itttrace.load(path).table("layers")
    mean_ns = layers["total_ns"] // layers["count"].fillna(1)
    return dict(zip(layers["layer"], mean_ns, strict=True))


def executed(reports):
    with (reports / AVERAGE).open() as file:
        rows = list(csv.DictReader(file, delimiter=";"))
    rows = [row for row in rows if "EXECUTED" in row["execStatus"]]
    return {row["layerName"]: round(float(row["realTime (ms)"]) * 1e6) for row in rows}


@pytest.mark.parametrize("given", [AVERAGE, "", "benchmark_report.csv", "graph.xml"])
def test_each_file_of_a_run_gives_its_layers(reports, given):
    assert len(executed(reports)) > 25
    assert means(reports / given) == executed(reports)


def test_what_ran_once_at_compilation_is_no_layer(tmp_path):
    (tmp_path / "graph.xml").write_text(BF16_GRAPH)
    assert means(tmp_path / "graph.xml") == {"x_f32_bf16": 5_000, "conv": 70_000}


def test_the_graph_and_the_statistics_beside_a_report_complete_it(reports):
    layers = itttrace.load(reports / AVERAGE).table("layers")
    assert set(layers["source"]) == {"counters"}
    assert set(layers["count"]) == {4}
    assert layers.loc[layers["type"] == "Convolution", "fused"].str.len().min() > 0
    assert "Convolution" in cli("report", reports).stdout


def test_a_report_alone_says_what_it_lacks(reports, tmp_path):
    shutil.copy(reports / AVERAGE, tmp_path / "counters.txt")
    assert means(tmp_path / "counters.txt") == executed(reports)
    notices = itttrace.load(tmp_path / "counters.txt").notices
    assert any("No execution graph" in notice for notice in notices)


def test_printed_counters_keep_layers_whose_shortened_names_are_the_same(reports):
    printed = means(reports / "console.log")
    assert sorted(printed.values()) == sorted(executed(reports).values())


def test_the_log_and_the_statistics_agree_on_latency(reports):
    printed = re.search(r"Median: +([\d.]+) (ms|us)", (reports / "console.log").read_text())
    median_ns = float(printed[1]) * {"ms": 1e6, "us": 1e3}[printed[2]]
    for given in ("console.log", "benchmark_report.csv"):
        stages = itttrace.load(reports / given).table("stages").set_index("stage")
        assert list(stages.index) == ["read", "compile", "first_infer", "infer"]
        assert stages.loc["infer", "p50_ns"] == pytest.approx(median_ns, abs=10_000)


def test_a_json_report_has_the_same_layers(reports, tmp_path):
    benchmark(tmp_path, "-report_type", "detailed_counters", "-json_stats")
    assert len(means(tmp_path).keys() & executed(reports).keys()) > 25


@pytest.mark.parametrize(
    "content", [DETAILED, DETAILED.replace(".", ",").replace("\n", "\r\n"), f"Monday\n\n{DETAILED}"]
)
def test_requests_are_averaged(tmp_path, content):
    (tmp_path / "report.csv").write_bytes(content.encode("utf-16"))
    assert means(tmp_path / "report.csv") == {"conv;a": 1_500_000}


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (DETAILED.partition("\n")[0], "no executed layer"),
        ('{"avg_performance": {"nodes": [{"na', "damaged benchmark_app report"),
        ("Command line parameters\n-m;model.xml\n", "no counters beside it"),
    ],
)
def test_a_report_without_counters_says_how_to_get_them(tmp_path, content, says):
    (tmp_path / "report").write_text(content)
    assert says in refusal("report", tmp_path / "report")
