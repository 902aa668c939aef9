"""Write an executable that runs a script with itttrace's annotations, for VTune or any other ITT collector."""

from __future__ import annotations

import argparse
import os
import shutil
import sys
from pathlib import Path

from itttrace.cli.run import interpreter
from itttrace.errors import Error
from itttrace.launch import executable
from itttrace.render.files import replacing


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("script", type=Path, metavar="SCRIPT.py", help="it is run from where it is, not copied")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="EXECUTABLE", help="Windows adds .exe")
    parser.add_argument("--python", metavar="PATH", help="the interpreter or virtual environment (default: itttrace's)")


def main(args: argparse.Namespace) -> int:
    script, output = args.script, args.output
    if os.name == "nt" and output.suffix.lower() != ".exe":
        output = Path(f"{output}.exe")
    if not script.is_file():
        raise Error(f"the script {script} does not exist, or is not a file")
    if output.exists() and output.samefile(script):
        raise Error(f"-o {output} would overwrite the script: choose another name")
    python = shutil.which(interpreter(args.python)) if args.python else sys.executable
    if not python:
        raise Error(f"--python {args.python} is not an interpreter or a virtual environment")
    with replacing(output) as draft:
        draft.write_bytes(executable.build(script, os.path.abspath(python)))
        if draft.is_file():
            mode = draft.stat().st_mode
            draft.chmod(mode | (mode & 0o444) >> 2)  # whoever may read it may run it
    return 0
