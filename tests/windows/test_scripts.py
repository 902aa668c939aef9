"""Names and paths in a script that Windows' code page lacks."""

import shutil
import subprocess
import sys

import pytest

import itttrace
from itttrace import windows
from itttrace.launch import collector, session
from support import PROGRAMS, cli, on_windows

pytestmark = [pytest.mark.portable, on_windows]

FOREIGN = "层 слой é"
PROGRAM = f"""
import sys
sys.path.append({str(PROGRAMS)!r})
import ittapi
from small_models import batch, chain, f32_core

compiled = f32_core().compile_model(chain("网络"), "CPU")
with ittapi.task("задача", domain="mine"):
    compiled(batch())
"""


@pytest.fixture
def script(tmp_path):
    (tmp_path / FOREIGN).mkdir()
    path = tmp_path / FOREIGN / "脚本.py"
    path.write_text(PROGRAM, encoding="utf-8")
    return path


def test_a_wrapped_script_is_traced_and_its_names_survive_a_pipe(script):
    folder = script.parent
    cli("wrap", script, "-o", "推理", cwd=folder)
    done = cli("run", "-o", "结 果", "--", folder / "推理.exe", cwd=folder)
    for text in ("网络", "推理.exe", 'itttrace report "结 果"'):
        assert text in done.stderr
    assert "задача" in cli("report", "结 果", "--table", "hotspots", cwd=folder).stdout


@pytest.fixture
def foreign_collector(script, monkeypatch):
    library = shutil.copy(collector.library(), script.parent)
    monkeypatch.setattr(collector, "library", lambda: library)


def recorded(folder, *arguments):
    options = session.Options()
    options.stack_rate = 0
    program = [sys.executable, *map(str, arguments)]
    directory, _ = session.record(program, "", str(folder / "result"), options)
    return itttrace.load(directory)


@pytest.mark.usefixtures("foreign_collector")
@pytest.mark.parametrize("has_short_names", [True, False])
def test_the_collector_loads_from_such_a_folder(script, monkeypatch, has_short_names):
    if not has_short_names:
        monkeypatch.setattr(windows, "short_path", str)
    result = recorded(script.parent, script)
    assert result.table("layers", model="网络", name="fc0")["count"].tolist() == [1]
    assert len(result.table("spans", name="задача")) == 1


@pytest.mark.usefixtures("foreign_collector")
def test_the_probe_finds_it_there_in_a_python_without_ittapi(tmp_path, monkeypatch):
    monkeypatch.setattr(windows, "short_path", str)
    (tmp_path / "ittapi.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    result = recorded(tmp_path, PROGRAMS / "calls.py", "plain")
    assert result.table("stages")["count"].tolist() == [1, 1, 9]
    assert result.table("layers", name="fc0")["count"].tolist() == [10]


def test_a_wrapped_script_gets_its_arguments_and_gives_its_status(tmp_path):
    cli("wrap", PROGRAMS / "arguments_and_status.py", "-o", tmp_path / "wrapped")
    done = subprocess.run([tmp_path / "wrapped.exe", "5", "层 b", ""], capture_output=True)
    assert done.returncode == 5
    assert done.stdout.startswith(rb'[["5", "\u5c42 b", ""]')
