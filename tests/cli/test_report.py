import csv
import io
import json

import pandas as pd
import pytest

import itttrace
from support import cli, refusal

CONTRACT = {
    "spans": "pid tid domain name start_ns duration_ns self_ns depth truncated",
    "stages": "model stage count total_ns p50_ns p99_ns per_second",
    "inferences": "model index pid tid shape start_ns duration_ns",
    "layers": "model layer type kernel precision device fused count total_ns self_ns first_ns "
    "p50_ns p99_ns share source flops iops weight_bytes input_bytes output_bytes gflops_per_s "
    "gbytes_per_s",
    "hotspots": "domain name count total_ns self_ns share",
    "budget": "part total_ns share",
}


@pytest.mark.slow
@pytest.mark.parametrize("name", CONTRACT)
def test_csv_and_json_hold_every_row_of_the_dataframe(googlenet, name):
    table = itttrace.load(googlenet).table(name)
    assert set(CONTRACT[name].split()) <= set(table)
    command = ("report", googlenet, "--table", name, "--format")
    rows = json.loads(cli(*command, "json").stdout)
    lines = list(csv.DictReader(io.StringIO(cli(*command, "csv").stdout)))
    assert len(rows) == len(lines) == len(table) > 0
    for column in table.filter(regex="_ns$"):
        assert pd.api.types.is_integer_dtype(table[column])
        expected = [None if pd.isna(value) else value for value in table[column]]
        assert [row[column] for row in rows] == expected
        assert [line[column] for line in lines] == [
            "" if value is None else str(value) for value in expected
        ]


def test_percentiles_leave_out_the_first_inference(googlenet):
    result = itttrace.load(googlenet)
    times = result.table("spans").query("name == 'conv2/3x3'")["duration_ns"]
    layer = result.table("layers").set_index("layer").loc["conv2/3x3"]
    assert layer[["count", "total_ns", "first_ns"]].tolist() == [12, times.sum(), times.iloc[0]]
    percentiles = list(times[1:].quantile([0.5, 0.99]))
    assert [layer["p50_ns"], layer["p99_ns"]] == pytest.approx(percentiles, abs=1)


def test_layers_are_grouped_and_filtered(googlenet):
    result = itttrace.load(googlenet)
    layers = result.table("layers")
    starts = result.table("inferences")["start_ns"]
    types = result.table("layers", by="type").set_index("type")
    assert types["total_ns"].to_dict() == layers.groupby("type")["self_ns"].sum().to_dict()
    assert "inception_4a" in set(result.table("layers", by="module")["module"])
    named = result.table("layers", name="inception_3?/1x1")
    assert set(named["layer"]) == {"inception_3a/1x1", "inception_3b/1x1"}
    window = result.table("layers", start_ns=starts[3], end_ns=starts[7])
    assert (set(window["count"]), window["first_ns"].count()) == ({4}, 0)
    assert (
        len(result.table("inferences", model="google", start_ns=starts[3], end_ns=starts[7])) == 4
    )


def test_the_format_follows_from_the_extension(googlenet, tmp_path):
    cli("report", googlenet, "--table", "layers", "--by", "type", "-o", tmp_path / "types.md")
    assert (
        (tmp_path / "types.md").read_text().startswith("| type | layers | mean | total | share |")
    )
    cli("report", googlenet, "-o", tmp_path / "summary.md")
    assert "| googlenet | infer | 11 |" in (tmp_path / "summary.md").read_text()


def test_reading_writes_nothing_into_the_result(googlenet):
    def state():
        return {path: path.stat().st_mtime_ns for path in googlenet.rglob("*")}

    before = state()
    cli("report", googlenet, "--table", "layers")
    assert state() == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--table", "nonsense"], "invalid choice"),
        (["--table", "models", "--by", "type"], "does not take --by"),
        (["--table", "layers", "--by", "colour"], "cannot be split by 'colour'"),
        (["--table", "layers", "--of", "resnet"], "the run has googlenet"),
        (["--table", "tokens"], "has no tokens"),
        (["--since", "2", "--until", "1"], "ends before it starts"),
        (["-o", "report.xyz"], "--format"),
        (["-o", "no/such/folder.csv"], "cannot write"),
    ],
)
def test_bad_usage_gets_one_line(googlenet, tmp_path, arguments, cause):
    assert cause in refusal("report", googlenet, *arguments, cwd=tmp_path)


def test_an_input_is_never_written_over(googlenet, tmp_path):
    (log := tmp_path / "meter.csv").write_text("time,watts\n0,5\n1,5\n")
    assert "is the input" in refusal("report", log, "--table", "energy", "-o", log)
    assert "is the input" in refusal("report", googlenet, "-o", googlenet / "run.json")
    assert log.read_text() == "time,watts\n0,5\n1,5\n"


def test_a_path_that_is_no_result_gets_one_line(tmp_path):
    (tmp_path / "notes.txt").write_text("nothing to see")
    assert "does not exist" in refusal("report", tmp_path / "missing")
    assert "is not a result" in refusal("report", tmp_path)
    assert "is not a result" in refusal("report", tmp_path / "notes.txt")


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_the_command_prints_the_summary_that_python_gives(googlenet, form):
    text = itttrace.load(googlenet).summary(form)
    assert "conv2/3x3" in text
    assert cli("report", googlenet, "--format", form).stdout == text


def test_a_summary_has_only_two_formats(googlenet):
    with pytest.raises(itttrace.Error, match="choose text or markdown"):
        itttrace.load(googlenet).summary("csv")


def test_changing_a_table_changes_no_later_one(googlenet):
    result = itttrace.load(googlenet)
    before = result.summary()
    for name in ("layers", "inferences", "placement"):
        table = result.table(name)
        table.loc[:, "model"] = "changed"
    assert result.summary() == before
