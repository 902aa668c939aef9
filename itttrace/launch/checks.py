"""What this machine and this OpenVINO can measure."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from itttrace import vtune_tool
from itttrace.launch import collector, sensors
from itttrace.launch.vtune import INSTALL

DEVICES = {
    "CPU": "reinstall openvino",
    "GPU": "with an Intel GPU, install its compute runtime (intel-opencl-icd) and join the group `render`",
    "NPU": "with an Intel NPU, install its driver and join the group `render`",
}


@dataclass(frozen=True)
class Check:
    subject: str
    ok: bool
    detail: str
    fix: str = ""  # what to do when it is not ok


def machine() -> list[Check]:
    """All that does not depend on the Python that is traced."""
    library, vtune = collector.library(), vtune_tool.find()
    return [
        Check(
            "Built-in collector",
            library is not None,
            library or "not built",
            "reinstall itttrace on Linux with a C compiler, or use `run --collector vtune`",
        ),
        Check("VTune", vtune is not None, vtune or "not found; its results are read without it", INSTALL),
        *ptrace(),
        *sensors.checks(),
    ]


def ptrace(setting: Path = Path("/proc/sys/kernel/yama/ptrace_scope")) -> list[Check]:
    if sys.platform != "linux":
        return []
    try:
        scope = setting.read_text().strip()
    except OSError:
        return [Check("ptrace", True, "not restricted by Yama")]
    # Scope 3 cannot be lowered on a running system.
    fix = "set kernel.yama.ptrace_scope=0 in /etc/sysctl.d, and reboot" if scope == "3" else vtune_tool.PTRACE_FIX
    detail = f"scope {scope}" if scope == "0" else f"scope {scope}, and VTune's software sampling needs 0"
    return [Check("ptrace", scope == "0", detail, fix)]


def environment(found: dict[str, Any]) -> list[Check]:
    """What the report of trial.py says of a Python."""
    version, devices = found.get("openvino", ""), found.get("devices", {})
    checks = [
        Check("OpenVINO", "error" not in found, found.get("error", version), "run `pip install --upgrade openvino`"),
        Check(
            "ittapi", found["ittapi"], "installed" if found["ittapi"] else "not installed", "run `pip install ittapi`"
        ),
    ]
    for kind, fix in DEVICES.items() if version else ():
        names = [name for device, name in devices.items() if device.partition(".")[0] == kind]
        checks.append(Check(f"{kind} device", bool(names), ", ".join(names) or "OpenVINO finds none", fix))
    return checks
