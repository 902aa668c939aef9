"""What both launching and reading know of VTune: where it is, and what its output means."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

PTRACE_FIX = "run `sudo sysctl kernel.yama.ptrace_scope=0`"
SOFTWARE_FIX = "collect `hotspots` with the knob sampling-mode=sw, which needs none"

ERROR = re.compile(r"(?:vtune|amplxe): (?:Fatal )?Error: *([^\r\n]*\S)")
LONGEST_QUOTE = 400  # characters
INSTALL_VARIABLE = re.compile(r"VTUNE_PROFILER(_\d+)?_DIR")
WORD = re.compile(r'"([^"]*)"|(\S+)')

# Part of VTune's message: the cause and the remedy in ours.
FAILURES = {
    "scope of ptrace": (
        f"the kernel's ptrace scope keeps VTune from sampling the program: {PTRACE_FIX}"
    ),
    "perf_event_paranoid|sampling driver": (
        "VTune may not use the hardware counters: run `sudo sysctl kernel.perf_event_paranoid=0` "
        f"or load its sampling driver, or {SOFTWARE_FIX}"
    ),
    "cannot recognize the processor|not applicable to the|event-based sampling|vPMU|PMU resource": (
        "VTune found no hardware counters that it can use, "
        f"as on AMD and in most virtual machines: {SOFTWARE_FIX}"
    ),
}


def find() -> str | None:
    """The `vtune` on PATH, or where the oneAPI variables point, or the newest in a usual folder."""
    folders = [os.environ.get("PATH", os.defpath)]
    for install in (*_named_installs(), *_usual_installs()):
        folders.append(str(install / "bin64"))
    return shutil.which("vtune", path=os.pathsep.join(folders))


def failure(output: str) -> str | None:
    """The cause and remedy of the errors in what VTune printed; None if it printed none."""
    errors = ERROR.findall(output)
    if not errors:
        return None
    for error in errors:
        for sign, advice in FAILURES.items():
            if re.search(sign, error, re.IGNORECASE):
                return advice
    return f"VTune says: {errors[0][:LONGEST_QUOTE]}"


def command_words(command: str) -> list[str]:
    """VTune quotes each argument, and escapes nothing in a Windows path."""
    return [quoted or bare for quoted, bare in WORD.findall(command)]


def wrapped_facts() -> Path:
    """Where an executable from `itttrace wrap` keeps its facts when another tool starts it.

    That executable starts without site-packages, so it cannot ask platformdirs.
    """
    variable = "LOCALAPPDATA" if os.name == "nt" else "XDG_CACHE_HOME"
    cache = os.environ.get(variable) or os.path.expanduser("~/.cache")
    return Path(cache, "itttrace", "facts")


def _named_installs() -> list[Path]:
    variables = sorted(filter(INSTALL_VARIABLE.fullmatch, os.environ), reverse=True)
    return [Path(os.environ[name]) for name in variables if os.environ[name]]


def _usual_installs() -> list[Path]:
    roots = [
        os.environ.get("ONEAPI_ROOT"),
        os.path.expanduser("~/intel/oneapi"),
        "/opt/intel/oneapi",
    ]
    if programs := os.environ.get("PROGRAMFILES(X86)"):
        roots.append(os.path.join(programs, "Intel", "oneAPI"))
    installs = []
    for root in filter(None, roots):
        versions = Path(root).glob("vtune/*")
        installs += sorted(versions, reverse=True)  # "latest" sorts after every year
    return installs
