import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
import sysfs

from itttrace.monitor.processes import ProcfsTree, PsutilTree
from itttrace.monitor.sampler import Sampler
from itttrace.sources import samples
from itttrace.trace import Run, Trace

CHILD = "import sys; kept = b'x' * 50_000_000; print(flush=True); sys.stdin.read()"
PARENT = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {CHILD!r}])"


@pytest.mark.parametrize("kind", [ProcfsTree, PsutilTree])
def test_a_tree_holds_the_descendants_and_nobody_else(kind):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([sys.executable, "-c", PARENT], **pipes) as parent,
        subprocess.Popen(["cat"], **pipes),
    ):
        tree = kind(parent.pid)
        tree.discover()
        parent.stdout.readline()
        tree.discover()
        first, second = tree.usage()
        assert (first.pid, first.threads, second.threads) == (parent.pid, 1, 1)
        assert second.resident - first.resident == pytest.approx(50e6, rel=0.15)
        assert 0 < second.cpu_ns < 5e9
    assert tree.usage() == []


def written(path, text, times=1):
    deadline = time.monotonic() + 30
    while not path.exists() or path.read_text().count(text) < times:
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_samples_are_written_as_taken_and_outlive_a_counter(tmp_path, monkeypatch):
    monkeypatch.setenv("ITTTRACE_SYSFS", str(tmp_path))
    path = tmp_path / "samples.jsonl"
    counter = "class/powercap/intel-rapl:0/energy_uj"
    origin = time.perf_counter_ns()
    sysfs.write(tmp_path, sysfs.zone("intel-rapl:0", "package-0", 1_000_000))
    sampler = Sampler(path, origin, 0.005)
    sampler.start(os.getpid())
    written(path, ":1000000")
    sysfs.write(tmp_path, {counter: 3_000_000})
    written(path, ":3000000")
    (tmp_path / counter).unlink()
    written(path, "time_ns", path.read_text().count("time_ns") + 6)
    sampler.stop()

    trace = Trace(Run(tmp_path, "itttrace result"))
    samples.attach(trace, path, origin)
    series = {series.name: series for series in trace.counters}
    assert series["energy.package-0"].value[-1] == 2
    assert series["memory.resident"].time_ns[-1] > series["energy.package-0"].time_ns[-1]
    assert "energy.package-0 could not be read after" in trace.notices[0]


@pytest.mark.filterwarnings("error")
def test_a_full_disk_stops_the_sampling_in_silence(capfd):
    sampler = Sampler(Path("/dev/full"), time.perf_counter_ns(), 0.005)
    sampler.start(os.getpid())
    sampler.stop()
    assert capfd.readouterr() == ("", "")


def test_sampling_imports_nothing_heavy(tmp_path):
    code = (
        "import os, sys; from itttrace.monitor.sampler import Sampler;"
        "s = Sampler(sys.argv[1], 0, 0.01); s.start(os.getpid()); s.stop();"
        "assert not {'numpy', 'pandas', 'psutil'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "samples.jsonl"], check=True)
    assert "processes" in (tmp_path / "samples.jsonl").read_text()
