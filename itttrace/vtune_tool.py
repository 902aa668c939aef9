"""What both launching and reading know of VTune: where it is, and what its errors mean."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

PTRACE_FIX = "run `sudo sysctl kernel.yama.ptrace_scope=0`"
SOFTWARE_FIX = "collect `hotspots` with the knob sampling-mode=sw, which needs none"

# Part of VTune's message: the cause and the remedy in ours.
FAILURES = {
    "scope of ptrace": f"the kernel's ptrace scope keeps VTune from sampling the program: {PTRACE_FIX}",
    "perf_event_paranoid|sampling driver": (
        "VTune may not use the hardware counters: run `sudo sysctl kernel.perf_event_paranoid=0` "
        f"or load its sampling driver, or {SOFTWARE_FIX}"
    ),
    "cannot recognize the processor|not applicable to the|event-based sampling|vPMU|PMU resource": (
        f"VTune found no hardware counters that it can use, as on AMD and in most virtual machines: {SOFTWARE_FIX}"
    ),
}


def find() -> str | None:
    """The `vtune` on PATH, or where the oneAPI variables point, or the newest in a usual folder."""
    variables = sorted((name for name in os.environ if re.fullmatch(r"VTUNE_PROFILER(_\d+)?_DIR", name)), reverse=True)
    installs = [Path(os.environ[name]) for name in variables if os.environ[name]]
    roots = [os.environ.get("ONEAPI_ROOT"), os.path.expanduser("~/intel/oneapi"), "/opt/intel/oneapi"]
    if programs := os.environ.get("PROGRAMFILES(X86)"):
        roots.append(os.path.join(programs, "Intel", "oneAPI"))
    for root in filter(None, roots):
        installs += sorted(Path(root).glob("vtune/*"), reverse=True)  # "latest" sorts after every year
    folders = [os.environ.get("PATH", os.defpath), *(str(install / "bin64") for install in installs)]
    return shutil.which("vtune", path=os.pathsep.join(folders))


def failure(output: str) -> str | None:
    """The cause and remedy of the errors in what VTune printed; None if it printed none."""
    errors = re.findall(r"(?:vtune|amplxe): (?:Fatal )?Error: *([^\r\n]*\S)", output)
    for error in errors:
        for sign, advice in FAILURES.items():
            if re.search(sign, error, re.IGNORECASE):
                return advice
    return f"VTune says: {errors[0][:400]}" if errors else None


def wrapped_facts() -> Path:
    """Where an executable from `itttrace wrap` keeps its facts when another tool starts it."""
    cache = os.environ.get("LOCALAPPDATA" if os.name == "nt" else "XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(cache, "itttrace", "facts")
