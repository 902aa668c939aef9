"""Running a program under VTune."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

from itttrace import vtune_tool
from itttrace.errors import Error

SET_UP = "run its vars.bat" if os.name == "nt" else "source its vars.sh"
INSTALL = f"install Intel VTune Profiler, and {SET_UP} or name it with --vtune PATH"


def command(
    program: list[str], result: str, executable: str | None, collect: str | None, knobs: list[str]
) -> list[str]:
    """The command line that collects `program` into the new directory `result`.

    The ptrace scope is not judged here: whether it stops VTune depends on the user and on what
    the program starts.
    """
    analysis = _analysis("hotspots" if collect is None else collect, knobs)
    vtune = _locate(executable)
    name, *arguments = program
    target = shutil.which(name)
    if not target:
        raise Error(f"cannot run {name}: there is no such executable")
    unobtrusive = ["-return-app-exitcode", "-no-summary", "-quiet"]
    folders = ["-result-dir", os.path.abspath(result), "-app-working-dir", os.getcwd()]
    return [vtune, *analysis, *unobtrusive, *folders, "--", os.path.abspath(target), *arguments]


def diagnose(result: str, status: int, stderr_tail: str) -> str | None:
    """The cause and remedy when VTune itself failed; None when `status` is the program's own."""
    if Path(result, "sqlite-db", "dicer.db").exists():
        return None
    if failure := vtune_tool.failure(stderr_tail):
        return failure
    if wrote_nothing(result):
        return (
            f"VTune ended with status {status} and wrote no result: "
            "its vtune-self-checker script tests the setup"
        )
    return None


def wrote_nothing(result: str) -> bool:
    return not any(Path(result).glob("*"))


def _analysis(collect: str, knobs: list[str]) -> list[str]:
    """The arguments that choose the type of analysis and set its knobs."""
    for knob in knobs:
        if not re.fullmatch(r"\w[\w.:-]*=.*", knob, re.DOTALL):
            raise Error(f"--vtune-knob {knob!r} is not NAME=VALUE, as in sampling-mode=hw")
    if not re.fullmatch(r"\w[\w-]*", collect):
        raise Error(
            f"--vtune-collect {collect!r} is not an analysis type: `vtune -help collect` lists them"
        )
    if collect == "hotspots" and not any(knob.startswith("sampling-mode=") for knob in knobs):
        # The mode that works on any CPU, and the only one with Python frames.
        knobs = ["sampling-mode=sw", *knobs]
    arguments = ["-collect", collect]
    for knob in knobs:
        arguments += ["-knob", knob]
    return arguments


def _locate(given: str | None) -> str:
    if given is None:
        if found := vtune_tool.find():
            return found
        raise Error(f"VTune is not installed, or not on PATH: {INSTALL}")
    for candidate in (given, os.path.join(given, "vtune"), os.path.join(given, "bin64", "vtune")):
        if found := shutil.which(candidate):
            return found
    raise Error(f"--vtune {given} is neither VTune's `vtune` executable nor its folder")
