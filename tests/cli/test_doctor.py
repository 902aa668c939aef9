import re
import venv

import constructed_vtune
import pytest

from itttrace.cli import main
from itttrace.launch import collector
from support import cli, fixture, on_windows, refusal


@pytest.mark.slow
def test_a_trial_model_proves_per_layer_events(tmp_path):
    vtune = constructed_vtune.install_stand_in(tmp_path)
    out = cli("doctor", env={"PATH": str(tmp_path)}).stdout
    subjects = ["Built-in collector", "Per-layer events", "CPU device", "Python's stacks"]
    for subject in [*subjects, f"VTune +{vtune}"]:
        assert re.search(f"^ok +{subject}", out, re.MULTILINE), out


@pytest.mark.portable
@on_windows
def test_on_windows_it_gives_no_advice_for_linux():
    out = cli("doctor").stdout
    for subject in ("Built-in collector", "Per-layer events", "CPU device"):
        assert re.search(f"^ok +{subject}", out, re.MULTILINE), out
    assert "GPU and NPU load" in out
    assert not re.search(r"Linux|sudo|modprobe|/sys|`render`|vars\.sh|ptrace", out)


@pytest.mark.slow
@pytest.mark.parametrize("release", ["2024.6", "2025.4", "2026.0"])
def test_an_older_openvino_gets_the_fix(release):
    out = cli("doctor", "--python", fixture(f"openvino-{release}")).stdout
    expected = r"^missing Per-layer events.*\n +fix: .*openvino>=2026\.1"
    assert re.search(expected, out, re.MULTILINE), out


def test_a_python_without_openvino_gets_the_fix(tmp_path):
    venv.create(tmp_path)
    out = cli("doctor", "--python", tmp_path).stdout
    assert "pip install --upgrade openvino" in out and "pip install ittapi" in out
    assert "could not run a trial model" in refusal("doctor", "--python", tmp_path / "missing")


def test_it_works_where_the_collector_is_not_built(monkeypatch, capsys):
    monkeypatch.setattr(collector, "library", lambda: None)
    assert main(["doctor"]) == 0
    out = capsys.readouterr().out
    assert re.search(r"missing Built-in collector.*\n +fix: .*--collector vtune", out)
