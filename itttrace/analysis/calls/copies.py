"""What OpenVINO's Python API copies or converts in a call, by the rules of its data_dispatcher.py.

Without `share_inputs` it copies every array into the request's tensor, converting as it goes. With
it, it still copies one that has another element type, is not C-contiguous or is read-only, and any
for a bf16 input. It builds a tensor from a list each time, and takes a Tensor as it is.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import pandas as pd

from itttrace.trace.facts import Form, GivenInput, Handover

# The types that an array can have without being converted or packed.
NUMPY_TYPES = {
    "boolean": "bool",
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}


def has_other_type(given: GivenInput) -> bool:
    wanted = NUMPY_TYPES.get(given.model_type)
    return given.form is Form.ARRAY and wanted is not None and given.type != wanted


def converted(handover: Handover) -> list[GivenInput]:
    """The inputs that take more than a plain copy, or are copied though they were to be shared."""
    return [
        given
        for given in handover.inputs
        if given.form is Form.LIST
        or has_other_type(given)
        or not given.contiguous
        or (handover.share_inputs and not given.writeable)
    ]


def shareable_bytes(handover: Handover) -> int:
    """Of the inputs that are copied only for want of `share_inputs`."""
    if handover.share_inputs is not False:
        return 0
    return sum(given.size_bytes or 0 for given in handover.inputs if _can_be_shared(given))


def copied_output_bytes(handover: Handover) -> int:
    if handover.share_outputs is not False:
        return 0
    return handover.output_bytes or 0


def usual(handovers: Sequence[Handover], measure: Callable[[Handover], int]) -> int:
    """What most of the calls that were looked at reach. 0 if none was."""
    if not handovers:
        return 0
    return sorted(map(measure, handovers))[(len(handovers) - 1) // 2]


def before_run_ns(calls: pd.DataFrame) -> pd.Series[float]:
    """In which the inputs are handed over. Unknown for a blocking call whose run no event shows."""
    until_run_ns = (calls["run_start_ns"] - calls["submit_ns"]).astype(float)
    starting_ns = calls["submit_end_ns"] - calls["submit_ns"]
    return until_run_ns.mask(calls["mode"] == "async", starting_ns)


def after_run_ns(calls: pd.DataFrame) -> pd.Series[float]:
    """In which a blocking call gets the GIL back, and returns the outputs."""
    return (calls["end_ns"] - calls["run_start_ns"] - calls["run_ns"]).astype(float)


def _can_be_shared(given: GivenInput) -> bool:
    is_plain = given.form is Form.ARRAY and given.contiguous and given.writeable
    return is_plain and given.type == NUMPY_TYPES.get(given.model_type)
