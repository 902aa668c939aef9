"""Python's stacks, sampled from real programs by the real py-spy."""

import ctypes
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from statistics import median

import psutil
import pytest

import itttrace
from itttrace import layout
from itttrace.launch.environment import with_probe
from itttrace.monitor.stacks import StackSampler, segment, spy
from itttrace.sources import directory, python_stacks
from itttrace.sources.python_stacks import losses
from support import HUNG_SECONDS, ITTTRACE, PROGRAMS, cli, refusal, slow

PROGRAM = PROGRAMS / "sampled.py"
MS = 10**6
PR_CAPBSET_DROP = 24
CAP_SYS_PTRACE = 19


def run(result, *args, flags=(), **options):
    """What the program said, line by line. Nothing else may reach the user."""
    done = cli("run", "-q", "-o", result, *flags, *args, **options)
    assert done.stderr == ""
    return [json.loads(line) for line in done.stdout.splitlines()]


def by_thread(result, function):
    """The time in a function with its callees, for each pid and tid."""
    table = itttrace.load(result).table("functions", by="thread")
    rows = table[table["function"] == function]
    return rows.groupby(["pid", "tid"])["total_ns"].sum().to_dict()


def thread_of(said):
    return said["pid"], said["tid"]


def wait_for(condition):
    deadline = time.monotonic() + HUNG_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextmanager
def held(result):
    """The launcher, in a group of its own, and the py-spy that samples its program."""
    command = [*ITTTRACE, "run", "-q", "-o", result, PROGRAM, "held"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, start_new_session=True, **pipes) as launcher:
        yield launcher, psutil.Process(json.loads(launcher.stdout.readline())["spy"])


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_killed_program_keeps_its_samples_with_names_and_lines_but_no_values(tmp_path):
    (said,) = run(tmp_path, PROGRAM, "killed", status=-signal.SIGKILL)
    result = itttrace.load(tmp_path)
    (spin,) = result.table("functions", name="spin").itertuples()
    assert (spin.module, spin.file) == ("__main__", str(PROGRAM))
    assert PROGRAM.read_text().splitlines()[spin.line - 1].split()[0] in ("while", "pass")
    assert list(by_thread(tmp_path, "spin")) == [thread_of(said)]
    assert "of CPU time for Python's stacks" in result.summary()
    assert "no stack may hold" not in (tmp_path / layout.STACKS).read_text()
    assert not result.notices


@pytest.mark.slow
def test_every_thread_and_child_is_sampled_under_its_own_ids(tmp_path):
    family = run(tmp_path, PROGRAM, "family")
    assert len(family) == 6
    if sys.version_info < (3, 11):  # which does not keep the kernel's ids
        family = [{**said, "tid": -1} if said["name"] == "thread" else said for said in family]
    assert set(by_thread(tmp_path, "spin")) == set(map(thread_of, family))
    assert "helper" in set(itttrace.load(tmp_path).table("functions", by="thread")["thread"])
    assert not itttrace.load(tmp_path).notices


@pytest.mark.slow
def test_sampling_goes_on_after_an_exec(tmp_path):
    run(tmp_path, PROGRAM, "replaced")
    stacks = itttrace.load(tmp_path).table("stacks", name="spin")["stack"]
    callers = {stack.split(";")[1].split()[0] for stack in stacks}
    assert callers == {"replaced", "after_exec"}


def test_samples_lie_on_the_clock_of_the_tasks(tmp_path):
    """However busy the machine, some step is seen just after its task begins, and none before."""
    run(tmp_path, PROGRAM, "three_alternating", flags=["--stack-rate", 500])
    stacks = directory.read(tmp_path).python_stacks
    spans = itttrace.load(tmp_path).table("spans")
    soonest_ns = []
    for thread, tasks in spans[spans["domain"] == "app"].groupby(["pid", "tid"]):
        stretches = stacks.threads[thread]
        delays_ns = []
        for frame, start_ns in zip(stretches.frame, stretches.start, strict=True):
            own = tasks[tasks["name"] == stacks.frames[frame].function]
            if len(own):
                delays_ns.append(min(start_ns - own["start_ns"], key=abs))
        soonest_ns.append(min(delay for delay in delays_ns if delay > -15 * MS))
    assert len(soonest_ns) == 3
    assert abs(median(soonest_ns)) < 3 * MS


@pytest.mark.slow
@pytest.mark.parametrize("place", ["main", "thread", "fork", "spawn"])
def test_shares_agree_with_the_programs_own_clock(tmp_path, place):
    """A sampler that needs the GIL finds a twentieth of the first two steps' time.

    On a busy machine py-spy waits for a core, which favours the sleep. scripts/bench/shares.py has
    the bound for a quiet one.
    """
    (said,) = run(tmp_path, PROGRAMS / "known_shares.py", place, 3)
    table = itttrace.load(tmp_path).table("functions", by="thread")
    table = table[table["pid"] == said["pid"]]
    whole_ns = sum(said["steps"].values())
    sampled_ns = {
        step: table.loc[table["function"].str.endswith(step), "total_ns"].sum()
        for step in said["steps"]
    }
    assert sum(sampled_ns.values()) == pytest.approx(whole_ns, rel=0.15)
    for step, true_ns in said["steps"].items():
        assert sampled_ns[step] == pytest.approx(true_ns, abs=0.2 * whole_ns)
        assert sampled_ns[step] > true_ns / 4


@pytest.mark.slow
def test_a_thread_ends_when_it_dies_and_idle_ones_stay_out_of_the_top(tmp_path):
    (said,) = run(tmp_path, PROGRAM, "threads")
    result = itttrace.load(tmp_path)
    threads = result.table("functions", by="thread")
    # On a busy machine, it may end before its name is read.
    (early,) = threads.query("function == 'short_lived'").itertuples()
    stretches = directory.read(tmp_path).python_stacks.threads[early.pid, early.tid]
    assert stretches.end[-1] < said["ended_ns"] + 1000 * MS

    idle = {"waiter", "napper"} if sys.version_info >= (3, 11) else {"waiter"}
    assert idle <= set(threads.loc[threads["idle"], "thread"])
    working = set(result.table("functions")["function"])
    assert {"spin", "short_lived"} <= working
    assert ("nap_for_ever" in working) == ("napper" not in idle)


def test_a_pause_is_left_out(tmp_path):
    run(tmp_path, PROGRAM, "paused")
    trace = directory.read(tmp_path)
    ((start_ns, end_ns),) = trace.paused
    (stretches,) = trace.python_stacks.threads.values()
    assert ((stretches.end <= start_ns) | (stretches.start >= end_ns)).all()
    assert by_thread(tmp_path, "work")


@pytest.mark.slow
def test_only_the_window_is_sampled(tmp_path):
    run(tmp_path, PROGRAM, "work", flags=["--delay", 1, "--duration", 60])
    (stretches,) = directory.read(tmp_path).python_stacks.threads.values()
    assert stretches.start[0] >= 1000 * MS

    late = tmp_path / "late"
    run(late, "--", sys.executable, "-c", "import time; time.sleep(0.3)", flags=["--delay", 600])
    assert not (late / layout.STACKS).exists()


def test_ctrl_c_to_the_group_does_not_end_the_sampling(tmp_path):
    with held(tmp_path) as (launcher, sampler):
        os.killpg(launcher.pid, signal.SIGINT)
        assert launcher.wait() == 0
        assert launcher.stderr.read() == b""
    assert has_ended(sampler)
    assert by_thread(tmp_path, "spin")
    sampled = (tmp_path / layout.SAMPLES).read_text().splitlines()
    counted = {row[0] for line in sampled for row in json.loads(line).get("processes", [])}
    assert counted and sampler.pid not in counted


def test_py_spy_dies_with_the_launcher_and_the_loss_is_said(tmp_path):
    with held(tmp_path) as (launcher, sampler):
        wait_for((tmp_path / layout.STACKS).exists)
        wait_for((tmp_path / layout.STACKS).read_text)
        launcher.kill()
        wait_for(lambda: has_ended(sampler))
    assert any("stacks are missing from" in notice for notice in itttrace.load(tmp_path).notices)


def without_privilege():
    ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, CAP_SYS_PTRACE, 0, 0, 0)  # only root has it to drop


def test_a_refusal_leaves_the_run_whole_and_gives_the_remedy(tmp_path):
    assert run(tmp_path, PROGRAM, "guarded", preexec_fn=without_privilege)
    notices = " ".join(itttrace.load(tmp_path).notices)
    assert "py-spy may not read the program's memory" in notices
    assert "--stack-rate 0" in notices


@pytest.mark.parametrize(
    "args",
    [
        ["--", "sleep", "0.3"],
        ["--stack-rate", "0", "--", sys.executable, "-c", "import time; time.sleep(0.3)"],
    ],
    ids=["no Python", "turned off"],
)
def test_nothing_is_stored_or_said_where_there_is_nothing_to_sample(tmp_path, args):
    run(tmp_path, *args)
    assert not (tmp_path / layout.STACKS).exists()
    assert not itttrace.load(tmp_path).notices


@pytest.mark.parametrize("rate", ["-1", "2.5", slow("1"), slow("9999"), slow("fast")])
def test_a_bad_rate_is_refused(rate):
    assert "--stack-rate" in refusal("run", f"--stack-rate={rate}", PROGRAM)


@contextmanager
def sampling(path):
    """Of a program that waits, by a sampler in this process. Gives what is stored so far."""
    command = [sys.executable, "-c", "open(0).read()"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as program:
        sampler = StackSampler(str(path), 100, start_ns=0, end_ns=None, max_bytes=10**9)
        sampler.start(program.pid)
        try:
            yield lambda: python_stacks.read(path, origin_ns=0)
        finally:
            sampler.stop()
            sampler.join()


@pytest.mark.parametrize("limit", ["LONGEST_NS", "MOST_BYTES"])
def test_segments_are_stored_as_the_run_goes_and_leave_no_gap(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(segment, limit, 1)
    with sampling(tmp_path / "stacks") as stored:
        wait_for(lambda: len(stored().segments) >= 3)
    assert not stored().unfinished and not stored().failures
    first, second, *_ = stored().segments
    assert second.start_ns - first.end_ns < 500 * MS


def test_a_missing_py_spy_gives_the_remedy(tmp_path, monkeypatch):
    monkeypatch.setattr(spy, "executable", lambda: None)
    with sampling(tmp_path / "stacks") as stored:
        wait_for(lambda: stored().failures)
    (notice,) = losses.notices(stored())
    assert "pip install py-spy" in notice


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
def test_under_yama_each_process_admits_the_launcher(tmp_path):
    """The calls are made on any kernel, though only one with Yama heeds them."""
    env = {**with_probe(os.environ, tmp_path), "ITTTRACE_PTRACER": "4242"}
    command = ["strace", "-f", "-e", "trace=prctl", sys.executable, "-c", "import os; os.fork()"]
    calls = subprocess.run(command, env=env, capture_output=True, text=True).stderr
    assert calls.count("PR_SET_PTRACER, 4242") == 2
