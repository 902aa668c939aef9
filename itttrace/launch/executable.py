"""An executable that runs a script with the probe, under whichever ITT collector started it."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from itttrace import vtune_tool
from itttrace.launch.environment import with_probe

SOURCE = """\
# Written by `itttrace wrap`.
import sys

sys.path.append({home!a})
from itttrace.launch.executable import start

sys.exit(start({python!a}, {script!a}))
"""


def build(script: Path, python: str) -> bytes:
    """The executable's content: a script with a #! line, behind a native launcher on Windows."""
    import tempfile

    from distlib.scripts import ScriptMaker, enquote_executable

    home = Path(__file__).parents[2]  # the folder that holds the package
    source = SOURCE.format(home=str(home), python=python, script=os.path.abspath(script))
    with tempfile.TemporaryDirectory() as scratch:
        maker = ScriptMaker(None, scratch)
        maker.executable = enquote_executable(sys.executable)
        maker.script_template = source.replace("%", "%%")
        maker.variants = {""}
        # Isolated and without site: under `itttrace run`, this first interpreter must not load
        # the probe as well.
        options = {"interpreter_args": ["-IS"]}
        (made,) = maker.make("wrapped = itttrace.launch.executable:start", options)
        return Path(made).read_bytes()


def start(python: str, script: str) -> int:
    """Become `python script ARGS`: arguments, signals, tracebacks and status are the script's."""
    env = dict(os.environ)
    if env.get("INTEL_LIBITTNOTIFY64"):  # without a collector, nothing would ever read the facts
        env = with_probe(env, env.get("ITTTRACE_FACTS") or vtune_tool.wrapped_facts())
        # oneDNN's tasks cost time, and their names are wrong.
        env.setdefault("ONEDNN_ITT_TASK_LEVEL", "0")
    command = [python, script, *sys.argv[1:]]
    try:
        if sys.platform != "win32":
            os.execve(python, command, env)
        from itttrace.launch.child import Child, end_as

        return end_as(Child(command, env).wait())
    except OSError as error:
        cause = f"cannot run {python}: {error.strerror}"
        print(f"itttrace: {cause}; wrap the script again", file=sys.stderr)
        return 2
