"""Write an executable that runs a script with itttrace's annotations, for VTune or any other ITT
collector.
"""

from __future__ import annotations

import argparse
import os
import shutil
from pathlib import Path

from itttrace.cli.run import add_python, interpreter
from itttrace.errors import Error
from itttrace.launch import executable
from itttrace.render.files import replacing

READ_BITS = 0o444


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("script", type=Path, metavar="SCRIPT.py", help="it is run from where it is, not copied")
    add("-o", "--output", type=Path, required=True, metavar="EXECUTABLE", help="Windows adds .exe")
    add_python(parser)


def main(args: argparse.Namespace) -> int:
    script: Path = args.script
    output: Path = args.output
    if os.name == "nt" and output.suffix.lower() != ".exe":
        output = Path(f"{output}.exe")
    if not script.is_file():
        raise Error(f"the script {script} does not exist, or is not a file")
    if output.exists() and output.samefile(script):
        raise Error(f"-o {output} would overwrite the script: choose another name")
    python = shutil.which(interpreter(args.python))
    if not python:
        raise Error(f"--python {args.python} is not an interpreter or a virtual environment")
    with replacing(output) as draft:
        draft.write_bytes(executable.build(script, os.path.abspath(python)))
        if draft.is_file():
            _let_readers_run(draft)
    return 0


def _let_readers_run(path: Path) -> None:
    mode = path.stat().st_mode
    execute_bits = (mode & READ_BITS) >> 2
    path.chmod(mode | execute_bits)
