"""No secret of the command line reaches a result or an output."""

import json
import shutil

import constructed_vtune
import pandas as pd
import pytest

import itttrace
from itttrace.tables import TABLES
from support import ROOT, cli

SECRET = "hunter2"
URL = f"https://me:{SECRET}@models.invalid/net.xml?sig={SECRET}"
ARGUMENTS = ["--hf-token", SECRET, "--max-new-tokens", "32", URL]


def everything_shown(result, folder):
    folder.mkdir()
    other = itttrace.load(ROOT / "tests" / "results" / "format-1")
    texts = [result.summary(), result.summary("markdown")]
    texts.append(itttrace.compare(result, other).table("setup").to_csv())
    for name in TABLES.names:
        try:
            texts.append(result.table(name).to_csv())
        except itttrace.errors.Unavailable:
            continue
    result.report(folder / "report.html")
    result.plot(path=folder / "timeline.svg")
    result.export(folder / "trace.json")
    result.export(folder / "stacks.folded")
    texts += [path.read_text() for path in folder.iterdir()]
    result.export(folder / "tables", format="parquet")
    texts += [pd.read_parquet(path).to_csv() for path in folder.rglob("*.parquet")]
    return "\n".join(texts)


@pytest.mark.slow
def test_only_the_program_sees_a_secret(tmp_path):
    directory = tmp_path / "result"
    done = cli("run", "-o", directory, "downloader.py", *ARGUMENTS)
    assert json.loads(done.stdout) == ARGUMENTS
    assert "Failed to read" in done.stderr and SECRET not in done.stderr

    stored = b"".join(path.read_bytes() for path in directory.rglob("*") if path.is_file())
    assert b"me:***@models" in stored and SECRET.encode() not in stored
    result = itttrace.load(directory)
    shown = everything_shown(result, tmp_path / "shown")
    assert "--hf-token *** --max-new-tokens 32" in shown and SECRET not in shown
    assert not any("secret" in notice for notice in result.notices)


def test_an_older_result_is_masked_when_it_is_shown(tmp_path):
    directory = shutil.copytree(ROOT / "tests" / "results" / "format-1", tmp_path / "old")
    manifest = json.loads((directory / "run.json").read_text())
    manifest["command"] += ARGUMENTS
    (directory / "run.json").write_text(json.dumps(manifest))
    (facts,) = directory.glob("facts/*.jsonl")
    with facts.open("a") as file:
        print(json.dumps({"fact": "fault", "error": f"no file {URL}"}), file=file)

    shown = everything_shown(itttrace.load(directory), tmp_path / "shown")
    assert "no file https://me:***@" in shown and SECRET not in shown
    assert "not in the input itself" in shown


def test_a_chrome_trace_is_masked(tmp_path):
    place = {"pid": 1, "tid": 1}
    arguments = {"url": URL, "password": SECRET, "token": "hello"}
    events = [
        {"ph": "M", "name": "process_name", "args": {"name": f"a --token {SECRET}"}, **place},
        {"ph": "X", "name": f"GET {URL}", "ts": 0, "dur": 5, "args": arguments, **place},
    ]
    (tmp_path / "trace.json").write_text(json.dumps(events))
    shown = everything_shown(itttrace.load(tmp_path / "trace.json"), tmp_path / "shown")
    assert "hello" in shown and "a --token ***" in shown and SECRET not in shown


@pytest.mark.slow
def test_under_vtune_a_notice_says_where_the_secret_remains(tmp_path):
    vtune = constructed_vtune.install_stand_in(tmp_path / "bin64")
    collector = ["--collector", "vtune", "--vtune", vtune]
    done = cli("run", "-o", tmp_path / "result", *collector, "downloader.py", *ARGUMENTS)
    assert json.loads(done.stdout) == ARGUMENTS
    assert "not in VTune's files" in done.stderr and SECRET not in done.stderr
