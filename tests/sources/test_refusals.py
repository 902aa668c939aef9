"""What is no input is told what it seems to be, and what it lacks."""

import gzip
import io
import tarfile
import zipfile

import pytest
from power_logs import placed

from itttrace import sources
from itttrace.errors import Error


def zipped(member):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr(member, "x")
    return data.getvalue()


def refusal(path):
    with pytest.raises(Error, match="is not a result: ") as refused:
        sources.read(path)
    return str(refused.value)


@pytest.mark.parametrize(
    ("name", "content", "says"),
    [
        ("a.csv", b"Power (W)\n3.5\n3.6\n", "a column of power, `Power (W)`, but none of time"),
        ("a.csv", b"device,Package Power (W)\ncard0,19.0\n", "but none of time"),
        ("a.log", b"# gpu    pwr  gtemp  sm\n# Idx  W  C  %\n  0  31  40  2\n", "dmon -o DT"),
        ("a.csv", b"time,fan\n0,900\n1,950\n", "a column of time, `time`, but none of power"),
        ("a.csv", b"time,power.limit [W]\n0,70 W\n", "`power.limit [W]` is not a draw"),
        ("a.csv", b"time,Energy (J)\n0,70\n", "`Energy (J)` is not a draw"),
        ("a.csv", b"time,sensor,value,unit\n0,cpu,70,C\n", "No row gives `value` in watts"),
        ("a.csv", b"time,power.draw [W]\n0,[N/A]\n1,[N/A]\n", "no figure of watts under"),
        ("a.csv", b"2025/02/01 12:00:00.000, 0, 31.00 W\n", "no headings"),
        ("a.csv", b"time,watts\n", "headings of time and power, but no rows"),
        ("a.csv", b"0,4.5\n1,4.5\n", "two columns without headings"),
        ("a.json", b'{"time": 1, "power": 2}', "JSON, but no Chrome trace"),
        ("a.xml", b'<?xml version="1.0"?>\n<net name="m" version="11"/>', "OpenVINO IR"),
        ("a.onnx", b"\x08\x08\x12\x07pytorch", "ONNX model"),
        ("a.py", b"import time\n", "Python script"),
        ("infer", b"#!/usr/bin/env python3\n", "Python script"),
        ("perf.data", b"PERFILE2" + bytes(96), "Linux perf"),
        ("a.zip", zipped("run.json"), "an archive"),
        ("a.gz", gzip.compress(b"time,watts\n0,1\n"), "an archive"),
        ("a.tar", tarfile.TarInfo("run.json").tobuf(), "an archive"),
        ("a.xlsx", zipped("xl/workbook.xml"), "a spreadsheet"),
        ("a.html", b"<!DOCTYPE html><p>", "a web page"),
        ("a.txt", b"Over time, power matters.\nIt does.\n", "give a directory written by"),
        ("a.txt", b"[ INFO ] 12 frames\n", "give a directory written by"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_is_told_what_it_is(tmp_path, name, content, says):
    (tmp_path / name).write_bytes(content)
    assert says in refusal(tmp_path / name)


def test_a_folder_is_told_what_it_holds(tmp_path):
    assert "an empty folder" in refusal(tmp_path)
    (tmp_path / "model.xml").write_text("<net/>")
    assert "it holds model.xml" in refusal(tmp_path)

    result = tmp_path / "first"
    result.mkdir()
    (result / "run.json").write_text("{}")
    assert f"holds 1 result. Name one, such as {result}" in refusal(tmp_path)
    assert f"a part of one. Give the folder {result}" in refusal(result / "run.json")


@pytest.mark.parametrize(
    ("content", "says"),
    [(zipped("xl/workbook.xml"), "a spreadsheet"), (b"watts\n3\n4\n", "but none of time")],
    ids=["spreadsheet", "no time"],
)
def test_a_power_log_is_told_too(tmp_path, content, says):
    (tmp_path / "log").write_bytes(content)
    with pytest.raises(Error, match=f"is not a power log: .*{says}"):
        placed(tmp_path / "log")
