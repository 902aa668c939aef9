import json
import subprocess
import sys

import pytest

import itttrace
from support import PROGRAMS, ROOT, cli, fixture, portable


@pytest.mark.slow
@pytest.mark.parametrize("device", [portable("CPU"), "AUTO"])
def test_the_function_is_told_what_the_trace_records(tmp_path, device):
    done = cli("run", "-q", "-o", tmp_path, "layer_callbacks.py", device)
    output = json.loads(done.stdout)
    result = itttrace.load(tmp_path)
    types = result.table("layers").set_index("layer")["type"]
    assert output["after_each"] == [len(types) * calls for calls in (1, 2, 3, 4)]

    first_call_ns = int(result.table("inferences")["start_ns"].min())
    spans = result.table("spans", start_ns=first_call_ns)
    recorded = spans[spans["domain"] == "ov::op::cpu::details"].itertuples()
    for (name, kind, start_ns, duration_ns), span in zip(output["seen"], recorded, strict=True):
        assert name == span.name
        assert kind == types[name]
        assert start_ns == pytest.approx(span.start_ns, abs=20_000)
        assert duration_ns == pytest.approx(span.duration_ns, rel=0.001, abs=5)
    assert done.stderr.count("my mistake") == 1


def test_without_events_it_gets_means_and_says_so(tmp_path):
    program = ["--python", fixture("openvino-2024.6"), "layer_callbacks.py", "CPU"]
    done = cli("run", "-q", "-o", tmp_path, *program, env={"PYTHONPATH": str(ROOT)})
    seen = json.loads(done.stdout)["seen"]
    of_fc0 = [(kind, start_ns) for name, kind, start_ns, _ in seen if name == "fc0"]
    assert of_fc0 == [("FullyConnected", None)] * 4
    assert done.stderr.count("running means") == 1


def test_it_does_nothing_outside_a_run():
    command = [sys.executable, PROGRAMS / "layer_callbacks.py", "CPU"]
    done = subprocess.run(command, capture_output=True, check=True)
    assert json.loads(done.stdout)["seen"] == []
    assert done.stderr == b""


def test_importing_itttrace_is_light():
    command = [sys.executable, "-c", "import itttrace, sys; print(*sys.modules)"]
    imported = subprocess.check_output(command, text=True, cwd=PROGRAMS).split()
    assert "itttrace" in imported
    assert {"numpy", "pandas", "matplotlib", "openvino"}.isdisjoint(imported)
