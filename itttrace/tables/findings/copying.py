"""Whether copying data can account for a part of a call, and how to copy less."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

from itttrace import units
from itttrace.analysis.calls import copies
from itttrace.tables.findings.finding import undisturbed_ns
from itttrace.trace.facts import Model

LEAST_COPY_NS = 100_000
SLOWEST_COPY = 0.2  # bytes in a nanosecond: a longer time has some other cause


def around_run_ns(calls: pd.DataFrame) -> tuple[float, float]:
    """Of blocking calls, the time before OpenVINO's run and the time after it."""
    before_ns = undisturbed_ns(copies.before_run_ns(calls[calls["mode"] == "sync"]))
    return before_ns, undisturbed_ns(copies.after_run_ns(calls))


def copying_advice(model: Model, calls: pd.DataFrame) -> Iterator[str]:
    before_ns, after_ns = around_run_ns(calls)
    input_bytes = copies.usual(model.handovers, copies.shareable_bytes)
    if is_copy(input_bytes, before_ns):
        yield (
            f"Each call copies {units.size(input_bytes)} of inputs: pass share_inputs=True, "
            "or fill the request's tensors in place."
        )
    output_bytes = copies.usual(model.handovers, copies.copied_output_bytes)
    if is_copy(output_bytes, after_ns):
        yield (
            f"Each call copies {units.size(output_bytes)} of outputs: pass share_outputs=True, "
            "if you are done with them before the next call."
        )


def is_copy(size_bytes: int, time_ns: float) -> bool:
    """Whether that time is worth a word, and copying so much can account for it."""
    return time_ns > LEAST_COPY_NS and size_bytes >= SLOWEST_COPY * time_ns
