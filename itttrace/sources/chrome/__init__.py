"""Chrome trace JSON, as SEAPI, unitrace, the NPU's compiler and many others write it."""

from __future__ import annotations

from pathlib import Path

from itttrace import layout, vtune_tool
from itttrace.sources import facts
from itttrace.sources.chrome import npu, stream
from itttrace.sources.chrome.reader import read_events
from itttrace.trace import Trace


def recognises(path: Path) -> bool:
    return path.is_file() and stream.has_events(path)


def read(path: Path) -> Trace:
    trace = read_events(path)
    if npu.is_profile(trace):
        return npu.as_device_trace(trace)
    facts.attach(trace, [path.parent / layout.FACTS, vtune_tool.wrapped_facts()])
    return trace
