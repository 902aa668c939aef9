"""The start and the end of a real program, in its budget."""

import pytest

import itttrace
from support import PROGRAMS, cli

MS = 1_000_000
SCRIPT = PROGRAMS / "slow_edges.py"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("edges")
    package = folder / "slow_package"
    package.mkdir()
    (package / "__init__.py").write_text("import time, slow_dependency\ntime.sleep(0.05)")
    (package / "part.py").write_text("import time\ntime.sleep(0.05)")
    (folder / "slow_dependency.py").write_text("import time\ntime.sleep(0.05)")
    done = cli("run", "-q", "-o", folder / "result", SCRIPT, folder)
    rows = itttrace.load(folder / "result").table("budget", by="function")
    return rows, int(done.stdout)


def named(rows, name):
    [row] = rows[(rows["name"] == name) & (rows["basis"] == "measured")].itertuples()
    return row


def test_an_import_is_timed_to_its_end_and_no_further(run):
    rows, own_clock_ns = run
    row = named(rows, "import slow_package")
    assert 150 * MS <= row.total_ns <= own_clock_ns
    assert "import slow_package.part" in SCRIPT.read_text().splitlines()[row.line - 1]
    assert (row.part, row.file) == ("startup", str(SCRIPT))


def test_only_the_scripts_own_statements_are_listed(run):
    rows, _ = run
    names = set(rows["name"][rows["basis"] == "measured"])
    assert {"import absent_module", "import numpy", "import openvino"} <= names
    assert not {"import slow_dependency", "import never_imported"} & names


@pytest.mark.portable
def test_the_interpreters_start_and_exit_are_measured(run):
    rows, _ = run
    assert named(rows, "launch and Python's start").total_ns > 0
    assert named(rows, "Python's exit").total_ns > 0


def test_a_slow_finalizer_counts_in_the_exit(run):
    """Not portable: under Wine, the process can end sooner than the finalizer's sleep would."""
    rows, _ = run
    assert named(rows, "Python's exit").total_ns >= 100 * MS


def test_the_step_is_named(run):
    rows, _ = run
    # Whether `run` is seen to call OpenVINO, and so gives way to its step, is up to the samples.
    steps = rows[rows["name"].isin(["suppress", "run"])]
    assert steps["total_ns"].sum() >= 1000 * MS
