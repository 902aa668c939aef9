"""What the XML files of a VTune result say of the run: product, machine, command and errors."""

from __future__ import annotations

import re
from pathlib import Path

from lxml import etree

from itttrace.errors import Error
from itttrace.sources import markup
from itttrace.trace import Trace

SUFFIXES = (".vtune", ".amplxe")  # the second to 2019
MACHINE = {"host": "hostname", "os": "os", "cpu": "CPUBrandName", "cores": "logicalCPUCount"}
ERRORS = ("4", "8")  # severities in the log; its warnings are nearly all about debug symbols


def descriptor(result: Path) -> Path | None:
    return next((file for end in SUFFIXES for file in sorted(result.glob(f"*{end}")) if file.is_file()), None)


def describe(trace: Trace, result: Path) -> None:
    """Nothing here is needed for a table, so a damaged file costs a notice and a missing one nothing."""
    run = trace.run

    def elements(path: Path | None, tag: str) -> list[etree._Element]:
        try:
            return list(markup.parse(path).iter(tag)) if path and path.is_file() else []
        except (Error, OSError) as error:
            trace.notices.append(f"Some details of the run are unknown: {error}.")
            return []

    about = {str(item.tag): (item.text or "").strip() for item in elements(descriptor(result), "*")}
    run.machine = {key: about[tag] for key, tag in MACHINE.items() if about.get(tag)}
    if product := about.get("product"):
        run.versions["vtune"] = re.sub(r"^.*VTune\S* (Profiler )?", "", product)

    values = elements(result / "config" / "context_values.cfg", "contextValue")
    context = {value.get("id"): markup.attribute(value, "value") for value in values}
    if name := context.get("CPU_NAME"):
        run.machine.setdefault("cpu", name)
    run.command = words(context.get("commandLine", ""))
    for workload in elements(result / "config" / "collection.cfg", "workload"):
        if program := workload.get("launch_app.app_to_launch"):
            run.command = [program, *words(workload.get("launch_app.app_parameters", ""))]

    for message in elements(result / "config" / "log.cfg", "message"):
        text = message.get("msg", "").strip()
        if markup.attribute(message, "severity") in ERRORS or re.search("data limit.*reached", text, re.IGNORECASE):
            trace.notices.append(f"VTune logged: {text}")


def words(command: str) -> list[str]:
    """VTune quotes each argument, and escapes nothing in a Windows path."""
    return [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', command)]
