import json
import os
import shutil
import subprocess
import sys

import constructed_vtune
import pytest

import itttrace
from support import EXAMPLE, PROGRAMS, cli, refusal


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    executable = tmp_path_factory.mktemp("wrapped") / "my infer"
    cli("wrap", EXAMPLE, "-o", executable)
    return executable


def test_arguments_and_status_pass_through_from_any_folder(tmp_path):
    folder = tmp_path / "it's 100% é"
    folder.mkdir()
    shutil.copy(PROGRAMS / "arguments_and_status.py", folder / "my script.py")
    cli("wrap", "my script.py", "-o", "my infer", cwd=folder)
    arguments = ["5", "a b", "", "-h"]
    done = subprocess.run([folder / "my infer", *arguments], cwd=tmp_path, capture_output=True)
    assert done.returncode == 5
    assert json.loads(done.stdout) == [arguments, "__main__", str(tmp_path)]


def test_itttraces_own_python_may_have_spaces_in_its_path(tmp_path, monkeypatch):
    from itttrace.cli import main

    (tmp_path / "my python").symlink_to(sys.executable)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "my python"))
    script = PROGRAMS / "arguments_and_status.py"
    assert main(["wrap", str(script), "-o", str(tmp_path / "wrapped")]) == 0
    assert subprocess.run([tmp_path / "wrapped", "3"], capture_output=True).returncode == 3


@pytest.mark.slow
def test_under_itttrace_run_each_inference_counts_once(example, tmp_path):
    cli("run", "-q", "-o", tmp_path / "result", "--", example, "--runs", 5)
    result = itttrace.load(tmp_path / "result")
    assert result.table("inferences")["model"].tolist() == ["googlenet"] * 5
    assert set(result.table("layers")["count"]) == {5}
    assert len(list((tmp_path / "result" / "facts").glob("*.jsonl"))) == 1


@pytest.mark.slow
def test_started_by_another_tool_its_facts_are_found(example, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    vtune = constructed_vtune.install_stand_in(tmp_path / "bin")
    collect = [vtune, "-collect", "hotspots", "-result-dir", tmp_path / "r000hs"]
    subprocess.run([*collect, "--", example, "--runs", "3"], check=True, capture_output=True)

    def described():
        result = itttrace.load(tmp_path / "r000hs")
        return result.table("inferences")["shape"].tolist() == ["data[1,3,224,224]"] * 3

    assert described()
    os.rename(tmp_path / "cache" / "itttrace" / "facts", tmp_path / "r000hs" / "facts")
    assert described()
    shutil.rmtree(tmp_path / "r000hs" / "facts")
    assert any("facts file" in notice for notice in itttrace.load(tmp_path / "r000hs").notices)


def test_bad_usage_gets_one_line_and_loses_nothing(tmp_path):
    script = tmp_path / "script.py"
    script.write_text("pass")
    assert "does not exist" in refusal("wrap", tmp_path / "missing.py", "-o", tmp_path / "out")
    assert "overwrite the script" in refusal("wrap", script, "-o", script)
    assert "cannot write" in refusal("wrap", script, "-o", tmp_path / "missing" / "out")
    said = refusal("wrap", script, "-o", tmp_path / "out", "--python", tmp_path)
    assert "not an interpreter" in said
    assert [file.read_text() for file in tmp_path.iterdir()] == ["pass"]
