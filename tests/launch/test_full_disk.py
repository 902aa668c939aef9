"""The disk is a 2 MB tmpfs in a mount namespace of the test's own."""

import subprocess

import pytest

from support import ITTTRACE, PROGRAMS

MOUNT = "mount -t tmpfs -o size=2m none disk"
FILL = "cat /dev/zero > disk/filler 2> /dev/null"
PROGRAM = [ITTTRACE[0], PROGRAMS / "downloader.py"]


@pytest.fixture
def run_after(tmp_path):
    def in_namespace(script, *args):
        command = ["unshare", "-rm", "sh", "-c", script, "sh", *args]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    def run(preparation, *program):
        command = [*ITTTRACE, "run", "-o", "disk/result", "--", *program]
        return in_namespace(f'{MOUNT}; {preparation}; "$@"', *command)

    (tmp_path / "disk").mkdir()
    if in_namespace(MOUNT).returncode:
        pytest.skip("this machine allows no mount namespace")
    return run


def test_a_disk_without_room_for_the_manifest_is_refused(run_after):
    done = run_after(FILL, *PROGRAM)
    assert done.returncode == 2
    assert "cannot write to disk/result: No space left on device" in done.stderr


@pytest.mark.slow
def test_a_disk_that_was_nearly_full_before_the_run_is_named(run_after):
    done = run_after("head -c 2000000 /dev/zero > disk/filler", *PROGRAM)
    assert (done.returncode, done.stdout) == (0, "[]\n")
    assert "No events were recorded, because the disk was full" in done.stderr
    assert "No OpenVINO activity" not in done.stderr


def test_a_disk_that_fills_during_the_run_is_named_and_the_status_is_kept(run_after):
    done = run_after("true", "sh", "-c", f'{FILL}; "$@"; exit 3', "sh", *PROGRAM)
    assert done.returncode == 3
    assert "because the disk was full" in done.stderr
    assert "exit status 3" in done.stderr


def test_a_file_size_limit_is_not_taken_for_a_full_disk(run_after):
    done = run_after("true", "sh", "-c", 'ulimit -f 0; "$@"', "sh", *PROGRAM)
    assert "the collector could not write" in done.stderr
    assert "disk was full" not in done.stderr and "No OpenVINO activity" not in done.stderr
