"""Flags that are repeated, or that lack the file which they are about."""

import json
import shutil

import pytest

import itttrace
from support import ROOT, cli, refusal, traced

RESULT = ROOT / "tests" / "results" / "format-1"
TWO_MODELS = """
import sys
import numpy as np
import openvino as ov
from openvino import opset13 as ops

for name, depth in (("short", 2), ("long", 3)):
    x = y = ops.parameter([-1, 64], np.float32, name="x")
    for _ in range(depth):
        y = ops.softmax(ops.matmul(y, np.eye(64, dtype=np.float32) + 1, False, False), 1)
    model = ov.Model(y, [x], name)
    ov.save_model(model, f"{sys.argv[1]}/{name}.xml", compress_to_fp16=False)
    ov.Core().compile_model(model, "CPU")(np.ones((depth, 64), np.float32))
"""


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("report --shape nonsense", "--shape is about a --model"),
        ("export -o a.json --power-offset 0", "--power-offset is about a --power-log"),
        ("plot -o a.png --power-timezone UTC", "--power-timezone is about a --power-log"),
        ("report --model a.xml --shape [1] --shape [2]", "a.xml has more than one --shape"),
        ("report --table layers --table stages", "--table was given twice"),
        ("report --of a --of b", "--of was given twice"),
        ("profile m.xml -d CPU -d GPU", "-d was given twice"),
        ("run -o a --output b s.py", "--output was given twice"),
    ],
)
def test_no_input_is_dropped_in_silence(tmp_path, arguments, cause):
    assert cause in refusal(*arguments.split(), cwd=tmp_path)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"shape": "nonsense"}, "shape is about a model"),
        ({"power_offset": 0}, "power_offset is about a power_log"),
        ({"power_timezone": "UTC"}, "power_timezone is about a power_log"),
        ({"model": ["a.xml", "b.xml"], "shape": "[1]"}, "for each model: 2 in all"),
    ],
)
def test_load_refuses_a_setting_without_its_file(keywords, cause):
    with pytest.raises(itttrace.Error, match=cause):
        itttrace.load(RESULT, **keywords)


def test_each_power_log_is_added_with_its_own_offset(tmp_path):
    (tmp_path / "a.csv").write_text("time,watts\n0,5\n100,5\n")
    (tmp_path / "b.csv").write_text("time,watts\n0,99\n100,7\n200,7\n300,7\n")
    logs = [
        "--power-log",
        "a.csv",
        "--power-offset",
        "-1",
        "--power-log",
        "b.csv",
        "--power-offset",
        "-150",
    ]
    done = cli("report", RESULT, "--table", "energy", "--format", "json", *logs, cwd=tmp_path)
    totals = [row["watts"] for row in json.loads(done.stdout) if row["stage"] == "total"]
    assert sorted(totals) == pytest.approx([5, 7])


def test_each_model_file_goes_to_the_model_that_it_fits(tmp_path):
    (tmp_path / "two.py").write_text(TWO_MODELS)
    traced(tmp_path, tmp_path / "two.py", tmp_path)
    shutil.rmtree(tmp_path / "result" / "facts")
    files = [
        "--model",
        "long.xml",
        "--shape",
        "x[3,64]",
        "--model",
        "short.xml",
        "--shape",
        "x[2,64]",
    ]
    done = cli("report", "result", "--table", "totals", "--format", "json", *files, cwd=tmp_path)
    macs = [row["macs"] for row in json.loads(done.stdout)]
    assert macs == [2 * 2 * 64 * 64, 3 * 3 * 64 * 64]

    unneeded = itttrace.load(RESULT, model=tmp_path / "long.xml")
    assert any("long.xml was not used" in notice for notice in unneeded.notices)
