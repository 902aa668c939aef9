import os
import pty
import subprocess
import sys

PROGRAM = """
import sys, time
from itttrace import sources
from itttrace.render import progress
trace = sources.read(sys.argv[1])
progress.PATIENCE_S = float(sys.argv[2])
listener = trace.on_progress
with progress.progress("Pondering [red]", trace):
    counted = sum(map(len, trace.spans()))
    time.sleep(0.5)
assert trace.on_progress is listener
assert counted == sum(map(len, trace.spans()))
"""


def on_terminal(result, patience):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-c", PROGRAM, result, str(patience)]
    subprocess.run(command, stderr=theirs, env={**os.environ, "TERM": "xterm"}, check=True)
    os.write(theirs, b".")
    shown = b""
    while not shown.endswith(b"."):
        shown += os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)
    return shown[:-1].decode()


def test_long_work_shows_on_a_terminal_and_is_erased(googlenet):
    shown = on_terminal(googlenet, 0)
    assert "Pondering [red]" in shown
    assert "%" in shown
    assert shown.endswith("\x1b[2K")


def test_short_work_shows_nothing(googlenet):
    assert not on_terminal(googlenet, 60)


def test_a_pipe_gets_nothing(googlenet):
    command = [sys.executable, "-c", PROGRAM, googlenet, "0"]
    done = subprocess.run(
        command, capture_output=True, env={**os.environ, "FORCE_COLOR": "1"}, check=True
    )
    assert not done.stderr and not done.stdout
