"""The columns of VTune's tables that are read, and the headings that each goes by."""

from __future__ import annotations

import re
from typing import NamedTuple


class Column(NamedTuple):
    name: str  # ours
    headings: tuple[str, ...]  # best first, as `heading` spells them


FUNCTION = Column("function", ("function", "source function"))
STACK = Column("stack", ("function stack", "source function stack"))
TASK = Column("task", ("task type", "task", "task name", "host task"))
DOMAIN = Column("domain", ("task domain", "domain"))
MODULE = Column("module", ("module",))
THREAD = Column("thread", ("thread",))
DEVICE_TASK = Column(
    "device_task",
    (
        *("computing task", "computing task (gpu)", "computing task (npu)"),
        *("gpu computing task", "source computing task", "source computing task (gpu)"),
    ),
)
ADAPTER = Column("adapter", ("gpu adapter",))
TEXTS = (FUNCTION, STACK, TASK, DOMAIN, MODULE, THREAD, DEVICE_TASK, ADAPTER)

CPU_TIME = Column("cpu_ns", ("cpu time:self", "cpu time"))
TASK_TIME = Column("total_ns", ("task time:total", "task time"))
TASK_SELF_TIME = Column("self_ns", ("task time:self",))
TIMES = (CPU_TIME, TASK_TIME, TASK_SELF_TIME)

TASK_COUNT = Column("count", ("task count:self", "task count"))
CLOCKTICKS = Column(
    "clockticks",
    ("clockticks:self", "clockticks", "cpu_clk_unhalted.thread:self", "cpu_clk_unhalted.thread"),
)
INSTRUCTIONS = Column(
    "instructions",
    (
        "instructions retired:self",
        "instructions retired",
        "inst_retired.any:self",
        "inst_retired.any",
    ),
)
FIGURES = (*TIMES, TASK_COUNT, CLOCKTICKS, INSTRUCTIONS)

ENGINE = Column("engine", ("gpu engine",))
DEVICE = Column("device", ("device",))
DEVICE_TIME = Column(
    "device_ns", ("computing task:total time", "computing task time", "total time")
)
DEVICE_COUNT = Column(
    "runs", ("computing task:instance count", "computing task count", "instance count")
)
GPU_TIME = Column("gpu_ns", ("gpu time",))
TRANSFERRED = Column("bytes", ("npu ddr data transferred",))
DEVICE_TIMES = (DEVICE_TIME, GPU_TIME)
# What the rows of a device's table are, and their figure. Alone, these headings are too common.
DEVICE_TABLES = {DEVICE_TASK: DEVICE_TIME, ENGINE: GPU_TIME, DEVICE: TRANSFERRED}

# These two are not read, but tell what a table is.
TOTAL_CPU_TIME = Column("total_cpu_ns", ("cpu time:total",))
SUMMARY_SHARE = Column("share", ("% of cpu time(%)",))

# A line is a header if it has one of these headings, and a row if it has figures under them.
MEASURED = {heading for column in (*FIGURES, TOTAL_CPU_TIME) for heading in column.headings}
# Only a line in which this is found is tried as a header.
HINT = re.compile(
    r"(?:[cg]pu|task)[ _]time|clockticks|cpu_clk_unhalted|computing[ _]task|data[ _]transferred",
    re.IGNORECASE,
)


def device_figure(headings: list[str]) -> Column | None:
    """The column of figures, if these are the headings of a device's table."""
    present = set(headings)
    for subject, figure in DEVICE_TABLES.items():
        if present.intersection(subject.headings) and present.intersection(figure.headings):
            return figure
    return None


def heading(title: str) -> str:
    """One spelling for the command line's titles and the GUI's, such as "Function / Call Stack"."""
    first, _, _ = title.partition(" / ")
    name = " ".join(first.lower().split())
    name = name.replace(": ", ":").removeprefix("hardware event count:")
    name = re.sub(r" ?\((?:s|sec|seconds)\)$", "", name)
    is_hardware_event = "." in name
    return name if is_hardware_event else name.replace("_", " ")
