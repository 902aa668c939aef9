"""Running a program under VTune."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

from itttrace import vtune_tool
from itttrace.errors import Error

INSTALL = "install Intel VTune Profiler, and source its vars.sh or name it with --vtune PATH"


def command(
    program: list[str], result: Path, executable: str | None, collect: str | None, knobs: list[str]
) -> list[str]:
    """The command line that collects `program` into the new directory `result`.

    The ptrace scope is not judged here: whether it stops VTune depends on the user and on what the program starts.
    """
    for knob in knobs:
        if not re.fullmatch(r"\w[\w.:-]*=.*", knob, re.DOTALL):
            raise Error(f"--vtune-knob {knob!r} is not NAME=VALUE, as in sampling-interval=1")
    collect = "hotspots" if collect is None else collect
    if not re.fullmatch(r"\w[\w-]*", collect):
        raise Error(f"--vtune-collect {collect!r} is not an analysis type: `vtune -help collect` lists them")
    if collect == "hotspots" and not any(knob.startswith("sampling-mode=") for knob in knobs):
        knobs = ["sampling-mode=sw", *knobs]  # the mode that works on any CPU, and the only one with Python frames
    vtune = _locate(executable)
    if not (target := shutil.which(program[0])):
        raise Error(f"cannot run {program[0]}: there is no such executable")
    return [
        *(vtune, "-collect", collect),
        *(word for knob in knobs for word in ("-knob", knob)),
        *("-return-app-exitcode", "-no-summary", "-quiet"),
        *("-result-dir", os.path.abspath(result), "-app-working-dir", os.getcwd()),
        *("--", os.path.abspath(target), *program[1:]),
    ]


def diagnose(result: Path, status: int, stderr_tail: str) -> str | None:
    """The cause and remedy when VTune itself failed; None when `status` is the program's own."""
    if (result / "sqlite-db" / "dicer.db").exists():
        return None
    if failure := vtune_tool.failure(stderr_tail):
        return failure
    if not result.is_dir() or not any(result.iterdir()):
        return f"VTune ended with status {status} and wrote no result: its vtune-self-checker script tests the setup"
    return None


def _locate(given: str | None) -> str:
    if given is None:
        if found := vtune_tool.find():
            return found
        raise Error(f"VTune is not installed, or not on PATH: {INSTALL}")
    for candidate in (given, os.path.join(given, "vtune"), os.path.join(given, "bin64", "vtune")):
        if found := shutil.which(candidate):
            return found
    raise Error(f"--vtune {given} is neither VTune's `vtune` executable nor its folder")
