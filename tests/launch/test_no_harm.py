"""The program runs as it would untraced, and what was recorded is kept however it ends."""

import os
import resource
import signal
import subprocess
import sys
import time

import pytest

import itttrace
from support import ITTTRACE, PROGRAMS, ROOT, cli, fixture, traced


def untraced(*args, python=sys.executable, **options):
    return subprocess.run([python, *args], cwd=PROGRAMS, capture_output=True, text=True, **options)


def start(directory, *args, **options):
    command = [*ITTTRACE, "run", "-q", "-o", directory, *args]
    return subprocess.Popen(command, cwd=PROGRAMS, stdout=subprocess.PIPE, start_new_session=True, **options)


@pytest.mark.parametrize("target", [["surroundings.py"], ["-m", "surroundings"]])
def test_the_script_sees_what_it_would_untraced(tmp_path, target):
    arguments = [*target, "-q", "--", "two words", "-o"]
    plain = untraced(*arguments, input="typed")
    done = cli("run", "-o", tmp_path, *arguments, input="typed", status=7)
    assert "typed" in plain.stdout
    assert done.stdout == plain.stdout


@pytest.mark.parametrize("how", ["exception", "_exit", "SIGINT", "SIGTERM", "SIGKILL", "segfault", "in_flight"])
def test_any_end_keeps_the_trace_the_status_and_the_traceback(tmp_path, how):
    plain = untraced("endings.py", how)
    done = cli("run", "-q", "-o", tmp_path, "endings.py", how, status=plain.returncode)
    assert done.stderr == plain.stderr
    result = itttrace.load(tmp_path)
    assert (~result.table("inferences", model="net")["failed"]).sum() == 5
    assert result.table("layers", model="net", name="fc0")["count"].tolist() == [5]
    assert result.table("spans", name="last")["truncated"].tolist() == [True]
    assert any("never ended" in notice for notice in result.notices)
    if how == "in_flight":
        assert len(result.table("inferences", model="slow")) == 4


def test_the_traceback_is_unchanged_on_the_oldest_python(tmp_path):
    python = fixture("openvino-2024.6/bin/python")
    done = cli("run", "-q", "-o", tmp_path, "--python", python, "endings.py", "exception", status=1)
    assert done.stderr == untraced("endings.py", "exception", python=python).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1])
def test_a_signal_to_the_launcher_reaches_the_program(tmp_path, number):
    with start(tmp_path, "endings.py", "wait") as launcher:
        launcher.stdout.readline()
        launcher.send_signal(number)
        assert launcher.wait(30) == -number
    assert itttrace.load(tmp_path)._trace.run.exit_status == -number


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_arrives_once_even_if_sent_to_the_whole_group(tmp_path, send):
    with start(tmp_path, "endings.py", "count_signals") as launcher:
        launcher.stdout.readline()
        send(launcher.pid, signal.SIGINT)
        assert launcher.wait(30) == 1


def test_an_ignored_signal_stays_ignored_unless_the_program_asks_for_it(tmp_path):
    def ignore():
        signal.signal(signal.SIGINT, signal.SIG_IGN)

    code = "import signal; print(signal.getsignal(signal.SIGINT).name)"
    assert cli("run", "-o", tmp_path / "a", "--", sys.executable, "-c", code, preexec_fn=ignore).stdout == "SIG_IGN\n"
    with start(tmp_path / "b", "endings.py", "count_signals", preexec_fn=ignore) as launcher:
        launcher.stdout.readline()
        launcher.send_signal(signal.SIGINT)
        assert launcher.wait(30) == 1


def test_a_signal_to_the_group_reaches_a_program_that_has_left_it(tmp_path):
    code = "import os, time; os.setpgrp(); print(flush=True); time.sleep(20)"
    with start(tmp_path, "--", sys.executable, "-c", code) as launcher:
        launcher.stdout.readline()
        os.killpg(launcher.pid, signal.SIGTERM)
        assert launcher.wait(30) == -signal.SIGTERM


@pytest.mark.parametrize("redirection", ["2>/dev/full", "2>&-", ">&-", "2>&1 | true"])
def test_the_status_is_the_programs_even_if_the_summary_has_nowhere_to_go(tmp_path, redirection):
    command = [
        "bash",
        "-o",
        "pipefail",
        "-c",
        f'"$@" {redirection}',
        "bash",
        *ITTTRACE,
        "run",
        "--",
        "sh",
        "-c",
        "exit 7",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stdout) == (7, b"")


def test_counters_that_a_sudden_end_left_stale_say_so(tmp_path):
    result = traced(tmp_path, "endings.py", "_exit", flags=["--python", fixture("openvino-2025.4")], status=3)
    assert "The layer times of net are the means of only its first 4 of 5 calls." in result.notices


def test_the_result_opens_if_the_launcher_was_killed_too(tmp_path):
    with start(tmp_path, "endings.py", "wait") as launcher:
        launcher.stdout.readline()
        os.killpg(launcher.pid, signal.SIGKILL)
        launcher.stdout.read()
    result = itttrace.load(tmp_path)
    assert len(result.table("inferences")) == 5
    assert result.table("budget")["share"].sum() == pytest.approx(1)


def test_sigkill_at_random_moments_loses_no_task_that_had_ended():
    done = subprocess.run(
        [sys.executable, ROOT / "scripts" / "bench" / "kill_test.py", "--runs", "4"], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout.splitlines()[-1].partition(",")[0]) == (0, "4 runs"), done.stderr


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver", "subprocess"])
def test_children_are_traced_with_no_event_twice(tmp_path, method):
    result = traced(tmp_path, "family.py", method)
    inferences = result.table("inferences")
    assert inferences.groupby("model").size().to_dict() == {"net": 3, "net#2": 3, "parent": 2}
    assert inferences["pid"].nunique() == 3
    assert set(inferences["shape"]) == {"x[32,128]"}
    assert len(result.table("spans").query("name == 'parent'")) == 1
    assert sorted(result.table("layers", name="fc0")["count"]) == [2, 3, 3]
    assert result.notices == []


@pytest.fixture
def without_ittapi(tmp_path):
    """A virtual environment that has OpenVINO and NumPy alone."""
    import openvino

    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    (packages,) = (tmp_path / "bare").glob("lib/*/site-packages")
    ours = os.path.dirname(openvino.__path__[0])
    for name in os.listdir(ours):
        if name.startswith(("numpy", "openvino")):
            (packages / name).symlink_to(os.path.join(ours, name))
    return tmp_path / "bare"


def test_an_environment_without_ittapi_gives_native_events_and_a_notice(tmp_path, without_ittapi):
    done = cli("run", "-o", tmp_path / "result", "--python", without_ittapi, "calls.py", "plain")
    assert "pip install ittapi" in done.stderr
    result = itttrace.load(tmp_path / "result")
    assert list(result.table("stages")["count"]) == [1, 1, 9]
    assert result.table("layers", name="fc0")["count"].tolist() == [10]


def test_a_child_in_such_an_environment_runs_unharmed(tmp_path, without_ittapi):
    done = cli("run", "-o", tmp_path / "result", "family.py", "subprocess", without_ittapi / "bin" / "python")
    assert "Error" not in done.stderr
    assert len(itttrace.load(tmp_path / "result").table("inferences")) == 8


def test_the_users_own_sitecustomize_still_runs(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('mine ran')\nMINE = 1\n")
    (tmp_path / "script.py").write_text("import sitecustomize\nprint(sitecustomize.MINE)\n")
    done = cli("run", "-q", "-o", tmp_path / "result", tmp_path / "script.py", env={"PYTHONPATH": str(tmp_path)})
    assert done.stdout == "mine ran\n" * 2 + "1\n"  # once in the launcher, which is a Python program too


def assert_stopped(done, directory, cause):
    assert done.stdout == "finished\n"
    result = itttrace.load(directory)
    (notice,) = (notice for notice in result.notices if "Recording stopped" in notice)
    lost = int(notice.partition(". ")[2].split()[0].replace(",", ""))
    assert cause in notice
    assert 0 < lost < 500_000
    assert result.table("hotspots")["count"].sum() + lost == 500_000


def test_the_size_limit_stops_the_recording_and_not_the_program(tmp_path):
    done = cli("run", "-q", "-o", tmp_path, "--max-size", "1MB", "itt_clients.py", "flood", 500_000)
    assert_stopped(done, tmp_path, "--max-size")
    assert sum(path.stat().st_size for path in tmp_path.glob("events/*.itt")) <= 1e6


def test_a_file_size_limit_raises_no_signal(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))

    done = cli("run", "-q", "-o", tmp_path, "itt_clients.py", "flood", 500_000, preexec_fn=limit)
    assert_stopped(done, tmp_path, "File too large")


def test_a_full_disk_stops_the_recording_and_not_the_program(tmp_path):
    """The disk is a 2 MB tmpfs in a mount namespace of the test's own."""
    (tmp_path / "disk").mkdir()
    mount = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=2m none disk && "$@" && cp -a disk kept', "sh"]
    if subprocess.run([*mount[:4], "mount -t tmpfs none disk"], cwd=tmp_path, capture_output=True).returncode:
        pytest.skip("this machine allows no mount namespace")
    command = [*mount, *ITTTRACE, "run", "-q", "-o", "disk", PROGRAMS / "itt_clients.py", "flood", "500000"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert_stopped(done, tmp_path / "kept", "disk was full")


def test_a_window_records_only_its_own_time(tmp_path):
    result = traced(tmp_path, "calls.py", "for_seconds", 7, flags=["--delay", 5, "--duration", 1])
    inferences, spans = result.table("inferences"), result.table("spans")
    assert spans["start_ns"].between(5e9 - 1e4, 6e9).all()
    assert set(inferences["model"]) == {"net"}
    assert list(result.table("stages")["stage"]) == ["infer"]  # the first that was recorded is not the first
    assert result.table("layers", name="fc0")["count"][0] == pytest.approx(len(inferences), abs=1)
    assert result.table("budget").set_index("part")["total_ns"]["not_recorded"] > 6e9


def test_a_run_that_is_still_going_can_be_read(tmp_path):
    ready = tmp_path / "ready"
    with start(tmp_path / "result", "calls.py", "serve", ready) as launcher:
        try:
            while not ready.exists() and launcher.poll() is None:
                time.sleep(0.05)
            result = itttrace.load(tmp_path / "result")
            so_far = len(result.table("inferences"))
            time.sleep(0.2)
            assert result.table("layers", name="fc0")["count"][0] in (so_far - 1, so_far)
            assert "still going" in cli("report", tmp_path / "result").stdout
        finally:
            ready.with_suffix(".stop").touch()
    assert 20 <= so_far < len(itttrace.load(tmp_path / "result").table("inferences"))
