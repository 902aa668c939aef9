"""What the XML files of a VTune result say of the run: product, machine, command and errors."""

from __future__ import annotations

import re
from pathlib import Path

from lxml import etree

from itttrace import vtune_tool
from itttrace.errors import Error
from itttrace.sources import markup
from itttrace.sources.vtune import paths
from itttrace.trace import Trace

MACHINE = {"host": "hostname", "os": "os", "cpu": "CPUBrandName", "cores": "logicalCPUCount"}
ERRORS = ("4", "8")  # severities in the log; its warnings are nearly all about debug symbols
BRAND = re.compile(r"^.*VTune\S* (Profiler )?")
DATA_LIMIT = re.compile("data limit.*reached", re.IGNORECASE)


def describe(trace: Trace, result: Path) -> None:
    """No table needs these, so a damaged file costs a notice and a missing one nothing."""
    config = result / "config"
    if descriptor := paths.descriptor(result):
        _read_descriptor(trace, descriptor)
    _read_context(trace, config / "context_values.cfg")
    _read_workload(trace, config / "collection.cfg")
    _read_log(trace, config / "log.cfg")


def _read_descriptor(trace: Trace, path: Path) -> None:
    about = {str(item.tag): (item.text or "").strip() for item in _elements(trace, path, "*")}
    trace.run.machine = {key: about[tag] for key, tag in MACHINE.items() if about.get(tag)}
    if product := about.get("product"):
        trace.run.versions["vtune"] = BRAND.sub("", product)


def _read_context(trace: Trace, path: Path) -> None:
    values = _elements(trace, path, "contextValue")
    context = {value.get("id"): markup.attribute(value, "value") for value in values}
    if name := context.get("CPU_NAME"):
        trace.run.machine.setdefault("cpu", name)
    trace.run.command = vtune_tool.command_words(context.get("commandLine", ""))


def _read_workload(trace: Trace, path: Path) -> None:
    for workload in _elements(trace, path, "workload"):
        if program := workload.get("launch_app.app_to_launch"):
            arguments = workload.get("launch_app.app_parameters", "")
            trace.run.command = [program, *vtune_tool.command_words(arguments)]


def _read_log(trace: Trace, path: Path) -> None:
    for message in _elements(trace, path, "message"):
        text = message.get("msg", "").strip()
        if markup.attribute(message, "severity") in ERRORS or DATA_LIMIT.search(text):
            trace.notices.append(f"VTune logged: {text}")


def _elements(trace: Trace, path: Path, tag: str) -> list[etree._Element]:
    try:
        if path.is_file():
            return list(markup.parse(path).iter(tag))
    except (Error, OSError) as error:
        trace.notices.append(f"Some details of the run are unknown: {error}.")
    return []
