"""A log of benchmark_app that has no layers.

It is asked last: the output of VTune or turbostat holds one too, if they ran benchmark_app.
"""

from __future__ import annotations

from pathlib import Path

from itttrace.sources import benchmark_app, text
from itttrace.sources.benchmark_app import console
from itttrace.trace import Trace


def recognises(path: Path) -> bool:
    return console.recognises(text.head(path))


def read(path: Path) -> Trace:
    return benchmark_app.read(path)
