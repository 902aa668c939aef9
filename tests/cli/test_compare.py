import csv
import functools
import io
import json
import os
import subprocess

import pytest
import sysfs

import itttrace
from itttrace import sources
from itttrace.analysis.comparison import COLUMNS, compare
from itttrace.cli.compare import TABLES
from support import EXAMPLE, ITTTRACE, cli, fixture, minilm, refusal, shared, traced

SLOWED = ("--slow", 4, "--factor", 61)  # seven times the work in all, which no busy machine hides


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    @functools.cache
    def result(program, *args, flags=()):
        directory = tmp_path_factory.mktemp("run")
        traced(directory, program, *args, flags=flags)
        return directory / "result"

    return result


@pytest.fixture(scope="module")
def chain(run):
    return functools.partial(run, "conv_chain.py", "--runs", 40)


def compared(base, new):
    return compare(sources.read(base), sources.read(new))


def matched(comparison):
    return comparison.matching[["base_matched_share", "new_matched_share"]].min(axis=None)


def test_a_slowdown_fails_the_gate_and_is_put_on_its_layer(chain):
    done = cli("compare", chain(), chain(*SLOWED), "--fail-above", 5, status=1)
    assert "conv4 accounts for" in done.stdout
    assert "Regression: chain" in done.stderr


@pytest.mark.parametrize("flags", [(), ("--fail-above", "10000%"), ("--fail-above", 5, "--noise", 10000)])
def test_a_slowdown_that_is_allowed(chain, flags):
    cli("compare", chain(), chain(*SLOWED), *flags)


def test_a_gain_and_no_change_pass(chain):
    assert "chain: faster" in cli("compare", chain(*SLOWED), chain(), "--fail-above", 5).stdout
    assert "Passed" in cli("compare", chain(), chain(), "--fail-above", 0).stderr


def test_a_closed_pipe_does_not_hide_a_regression(chain):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*ITTTRACE, "compare", chain(), chain(*SLOWED), "--fail-above", "5"], stdout=writer)
    os.close(writer)
    assert done.returncode == 1


def test_the_figures_are_those_of_the_runs(chain):
    (row,) = compared(chain(), chain(*SLOWED)).latency.to_dict("records")
    for side, result in (("base", chain()), ("new", chain(*SLOWED))):
        steady = itttrace.load(result).table("inferences")["duration_ns"][1:]
        assert row[f"{side}_count"] == 39
        assert [row[f"{side}_ns"], row[f"{side}_p50_ns"]] == pytest.approx(list(steady.quantile([0.1, 0.5])), abs=1)


def test_minilm_lines_up_with_its_quantized_version(run):
    found = compared(run("plain_loop.py", minilm(), 6), run("plain_loop.py", minilm(quantized=True), 6))
    assert matched(found) >= 0.9
    products = found.layers.query("type == 'FullyConnected'")
    assert len(products) == 36  # six in each of six blocks, none lumped with another
    for layer, new_layers in zip(products["layer"], products["new_layers"], strict=True):
        assert f"{layer.rpartition('/')[0]}/MatMul_quant" in json.loads(new_layers)


def test_two_releases_line_up_though_one_has_only_counters(run, googlenet):
    found = compared(run(EXAMPLE, "--runs", 5, flags=("--python", fixture("openvino-2025.4"))), googlenet)
    assert matched(found) >= 0.9
    assert "openvino" in set(found.setup["item"])
    assert found.layers.set_index("layer").loc["conv2/3x3", "verdict"] == "no spread"
    assert found.latency["low_change"].notna().all()


def test_other_names_and_an_inserted_layer(chain):
    found = compared(chain("--layers", ""), chain("--name", "other", "--insert", 2, "--layers", ""))
    assert list(found.latency["new_model"]) == ["other"]
    assert list(found.layers.query("verdict == 'only in new'")["type"]) == ["Pooling"]
    convolutions = found.layers.query("type == 'Convolution'")
    assert len(convolutions) == 10
    assert convolutions[["base_ns", "new_ns"]].notna().all(axis=None)


def test_unrelated_networks_do_not_seem_to_match(chain, googlenet):
    found = compared(chain(), googlenet)
    assert matched(found) < 0.1
    assert "has a counterpart" in " ".join(found.notices)


def test_models_of_one_name_pair_by_their_layers_in_any_order(run):
    found = compared(run("bad_habits.py", "two_models"), run("bad_habits.py", "two_models", "--reversed"))
    assert dict(zip(found.latency["model"], found.latency["new_model"], strict=True)) == {
        "habit": "habit#2",
        "habit#2": "habit",
    }


def test_only_shapes_of_both_runs_are_compared(run):
    found = compared(run("sequence_lengths.py", *[8, 16] * 6), run("sequence_lengths.py", *[16, 900] * 6))
    assert found.latency[["base_count", "new_count"]].to_numpy().tolist() == [[5, 5]]
    assert "1 input shape that both" in found.notices[0]
    assert found.judged_share < 0.5


@pytest.mark.parametrize(
    ("new", "reason"),
    [
        (("conv_chain.py", "--size", 8), "input shapes differ"),
        (("conv_chain.py", "--runs", 1), "no model has steady inferences"),
        (("conv_chain.py", "--runs", 3), "at least 3 steady calls"),
        (("arguments_and_status.py", 0), "no model has steady inferences"),
    ],
)
def test_the_gate_never_passes_what_it_could_not_compare(run, chain, new, reason):
    assert reason in refusal("compare", chain(), run(*new), "--fail-above", 5)


def test_inputs_with_nothing_in_common(chain):
    assert "in common" in refusal("compare", chain(), shared("power/pcm_2024_client.csv"))


@pytest.mark.parametrize("value", ["-1", "nan", "inf", "much"])
def test_a_limit_that_is_no_percentage(value):
    assert "not a percentage" in refusal("compare", "a", "b", f"--fail-above={value}")


def test_energy_of_a_constructed_counter(tmp_path):
    root = tmp_path / "sys"
    sysfs.write(root, sysfs.zone("intel-rapl:0", "package-0"))
    for name, watts in (("base", 10), ("new", 30)):
        with sysfs.drawing(root, {"class/powercap/intel-rapl:0/energy_uj": watts}, 262_143_328_850):
            traced(tmp_path / name, "conv_chain.py", env={"ITTTRACE_SYSFS": str(root)})
    energy = compared(tmp_path / "base/result", tmp_path / "new/result").energy.set_index("stage")
    assert list(energy.loc["total", ["base_watts", "new_watts"]]) == pytest.approx([10, 30], rel=0.2)


def test_csv_and_json_hold_every_table(chain):
    pair = chain(), chain(*SLOWED)
    rows = json.loads(cli("compare", *pair, "--format", "json").stdout)
    lines = list(csv.DictReader(io.StringIO(cli("compare", *pair, "--format", "csv").stdout)))
    assert {row["table"] for row in rows} == set(TABLES) - {"energy"} == set(COLUMNS) - {"energy"}
    assert [str(row["base_ns"] or "") for row in rows] == [line["base_ns"].removeprefix("0") for line in lines]
    layers = json.loads(cli("compare", *pair, "--format", "json", "--table", "layers").stdout)
    assert list(layers[0]) == COLUMNS["layers"]
    assert layers[0]["layer"] == "conv4"


@pytest.mark.parametrize(
    ("extension", "safe"),
    [("txt", "=[red]<b>4"), ("md", r"=\[red\]\<b\>4"), ("html", "=[red]&lt;b&gt;4"), ("csv", ",'=[red]<b>4")],
)
def test_names_stay_text(chain, tmp_path, extension, safe):
    result = chain("--layers", "=[red]<b>{}")
    cli("compare", result, result, "--top", 0, "-o", tmp_path / f"out.{extension}")
    assert safe in (tmp_path / f"out.{extension}").read_text()
