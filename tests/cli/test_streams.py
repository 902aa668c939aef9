"""A reader that has gone away changes no exit status."""

import os
import subprocess

import pytest

from support import ITTTRACE, ROOT, onnx_topology, portable, slow

RESULT = ROOT / "tests" / "results" / "format-1"


def unread(*args, stderr_too=False):
    """Run a command into a pipe whose other end is closed."""
    reader, writer = os.pipe()
    os.close(reader)
    stderr = writer if stderr_too else subprocess.PIPE
    command = [*ITTTRACE, *map(str, args)]
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    with open(writer, "wb"):
        return subprocess.run(command, stdout=writer, stderr=stderr, text=True, env=buffered)


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        portable(["--help"]),
        portable(["compare", RESULT, RESULT]),
        ["report", RESULT, "--table", "layers"],
        slow(["report", RESULT]),
        slow(["report", RESULT, "--format", "html"]),
        slow(["export", RESULT, "--format", "chrome"]),
        slow(["doctor"]),
    ],
)
def test_a_closed_pipe_is_no_failure(command):
    done = unread(*command)
    assert done.returncode == 0
    assert "Error" not in done.stderr


@pytest.mark.slow
def test_nor_is_it_for_a_model():
    test_a_closed_pipe_is_no_failure(["model", onnx_topology("squeezenet")])


@pytest.mark.slow
@pytest.mark.parametrize("stderr_too", [False, True])
def test_a_closed_pipe_hides_no_regression(tmp_path, stderr_too):
    def recorded(name, duration_us):
        call = '{{"ph":"X","pid":1,"tid":1,"cat":"{}","name":"{}","ts":{},"dur":{}}}'
        task = ("ov::phases::cpu::inference", "SyncInferenceCPU::infer::Model1")
        events = [call.format(*task, index * 10_000, duration_us) for index in range(50)]
        (tmp_path / name).write_text(f"[{','.join(events)}]")
        return tmp_path / name

    fast = recorded("fast.json", 1000)
    slower = recorded("slow.json", 2000)
    gate = ("--fail-above", 10)
    assert unread("compare", fast, slower, *gate, stderr_too=stderr_too).returncode == 1
    assert unread("compare", slower, fast, *gate, stderr_too=stderr_too).returncode == 0


def test_a_refusal_that_nobody_reads_is_still_one():
    assert unread("report", "missing", stderr_too=True).returncode == 2


def test_streams_that_were_never_open_are_no_failure():
    command = ["sh", "-c", '"$@" >&- 2>&-', "sh", *ITTTRACE, "compare", RESULT, RESULT]
    assert subprocess.run(command).returncode == 0
