"""Everything that `itttrace doctor` checks, in the order in which it is shown."""

from __future__ import annotations

import sys
from pathlib import Path

from itttrace import vtune_tool
from itttrace.doctor import sensors, trial
from itttrace.doctor.check import Check
from itttrace.launch import collector
from itttrace.launch.vtune import INSTALL

PTRACE_SCOPE = Path("/proc/sys/kernel/yama/ptrace_scope")


def examine(python: str) -> list[Check]:
    """That Python with its OpenVINO, and then the machine."""
    checks = [*trial.checks(python), _collector(), _vtune()]
    if sys.platform == "linux":
        checks.append(ptrace())
    return checks + sensors.checks()


def _collector() -> Check:
    library = collector.library()
    detail = library or "not installed"
    return Check("Built-in collector", library is not None, detail, collector.REMEDY)


def _vtune() -> Check:
    executable = vtune_tool.find()
    detail = executable or "not found; its results are read without it"
    return Check("VTune", executable is not None, detail, INSTALL)


def ptrace(setting: Path = PTRACE_SCOPE) -> Check:
    try:
        scope = setting.read_text().strip()
    except OSError:
        return Check("ptrace", True, "not restricted by Yama")
    if scope == "0":
        return Check("ptrace", True, "scope 0")
    fix = vtune_tool.PTRACE_FIX
    if scope == "3":  # which cannot be lowered on a running system
        fix = "set kernel.yama.ptrace_scope=0 in /etc/sysctl.d, and reboot"
    return Check("ptrace", False, f"scope {scope}, and VTune's software sampling needs 0", fix)
