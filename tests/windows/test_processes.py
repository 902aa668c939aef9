"""Ctrl+C, a killed launcher and Python's stacks, where there are consoles instead of signals."""

import json
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

import itttrace
from support import HUNG_SECONDS, ITTTRACE, PROGRAMS, cli, on_windows, traced

pytestmark = [pytest.mark.portable, on_windows]

PROGRAM = PROGRAMS / "on_windows.py"
STATUS_CONTROL_C_EXIT = 0xC000013A


@contextmanager
def held(result):
    """The launcher, in a console of its own, and what its program has said."""
    command = [*ITTTRACE, "run", "-q", "-o", result, "--stack-rate", "50", PROGRAM, "held"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, creationflags=subprocess.CREATE_NO_WINDOW, **pipes) as launcher:
        try:
            yield launcher, json.loads(launcher.stdout.readline())
        finally:
            launcher.kill()


def spinning(result):
    rows = result.table("functions", by="thread").query("function == 'spin'")
    return set(zip(rows["pid"], rows["tid"], strict=True))


def test_ctrl_c_ends_the_program_and_neither_the_launcher_nor_the_sampling(tmp_path):
    with held(tmp_path) as (launcher, said):
        subprocess.run([sys.executable, PROGRAM, "press_ctrl_c", str(said["pid"])], check=True)
        _, stderr = launcher.communicate(timeout=HUNG_SECONDS)
    assert launcher.returncode == STATUS_CONTROL_C_EXIT
    assert stderr.count(b"Traceback") == 1
    assert stderr.rstrip().removesuffix(b"^C").rstrip().endswith(b"KeyboardInterrupt")
    result = itttrace.load(tmp_path)
    assert "ended by Ctrl+C" in result.summary()
    assert spinning(result) == {(said["pid"], said["tid"])}


def test_the_program_and_py_spy_end_with_a_killed_launcher(tmp_path):
    with held(tmp_path) as (launcher, said):
        followers = [psutil.Process(said["pid"]), psutil.Process(said["spy"])]
        launcher.kill()
        for process in followers:
            process.wait(HUNG_SECONDS / 2)  # the program would go on for longer
    assert any("did not see the run end" in notice for notice in itttrace.load(tmp_path).notices)


def test_every_thread_and_child_is_sampled_under_its_own_ids(tmp_path):
    done = cli("run", "-q", "-o", tmp_path, "--stack-rate", 50, PROGRAM, "family")
    assert done.stderr == ""
    family = [json.loads(line) for line in done.stdout.splitlines()]
    result = itttrace.load(tmp_path)
    assert len(family) == 3
    assert spinning(result) == {(said["pid"], said["tid"]) for said in family}
    stacks = " ".join(result.table("stacks")["stack"])
    assert "spawn_main (multiprocessing.spawn)" in stacks
    assert "family (on_windows.py)" in stacks


def test_the_probe_reads_the_memory_that_a_compilation_adds(tmp_path):
    compiling = traced(tmp_path, "calls.py", "plain", flags=["--sample-interval", 0])
    resident = compiling.table("counters", name="process.resident")["value"]
    assert 20e6 < resident.iloc[0] < resident.max() < 2e9


def test_a_program_is_found_as_a_shell_finds_it(tmp_path):
    (tmp_path / "job.bat").write_text("@echo %1\n@exit 7\n")
    done = cli("run", "-q", "-o", "result", "--", "job", "out", cwd=tmp_path, status=7)
    assert (done.stdout, done.stderr) == ("out\n", "")
