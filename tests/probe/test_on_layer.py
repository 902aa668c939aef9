import json
import subprocess
import sys

import pytest

import itttrace
from support import PROGRAMS, ROOT, cli, fixture


@pytest.mark.parametrize("device", ["CPU", "AUTO"])
def test_the_function_is_told_what_the_trace_records(tmp_path, device):
    done = cli("run", "-q", "-o", tmp_path, "layer_callbacks.py", device)
    output, result = json.loads(done.stdout), itttrace.load(tmp_path)
    types = result.table("layers").set_index("layer")["type"]
    assert output["after_each"] == [len(types) * calls for calls in (1, 2, 3, 4)]
    spans = result.table("spans", start_ns=int(result.table("inferences")["start_ns"].min()))
    recorded = spans[spans["domain"] == "ov::op::cpu::details"].itertuples()
    for (name, kind, start_ns, duration_ns), span in zip(output["seen"], recorded, strict=True):
        assert (name, kind) == (span.name, types[name])
        assert start_ns == pytest.approx(span.start_ns, abs=20_000)
        assert duration_ns == pytest.approx(span.duration_ns, rel=0.001, abs=5)
    assert done.stderr.count("my mistake") == 1


def test_without_events_it_gets_means_and_says_so(tmp_path):
    flags = ["--python", fixture("openvino-2024.6")]
    done = cli("run", "-q", "-o", tmp_path, *flags, "layer_callbacks.py", "CPU", env={"PYTHONPATH": str(ROOT)})
    seen = json.loads(done.stdout)["seen"]
    assert [(kind, start_ns) for name, kind, start_ns, _ in seen if name == "fc0"] == [("FullyConnected", None)] * 4
    assert done.stderr.count("running means") == 1


def test_it_does_nothing_outside_a_run():
    done = subprocess.run([sys.executable, PROGRAMS / "layer_callbacks.py", "CPU"], capture_output=True, check=True)
    assert (json.loads(done.stdout)["seen"], done.stderr) == ([], b"")


def test_importing_itttrace_is_light():
    code = "import itttrace, sys; print({'numpy', 'pandas', 'matplotlib', 'openvino'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True, cwd=PROGRAMS) == "set()\n"
