"""The filters that tables share: model, name and time."""

from __future__ import annotations

import re
from collections.abc import Callable
from fnmatch import translate

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from itttrace.errors import Error
from itttrace.old_analysis.attribution import attribution
from itttrace.trace import Trace
from itttrace.trace.spans import Mask


def matcher(pattern: str) -> Callable[[str], bool]:
    """A glob, or any part of a name if it has no `*` or `?`. Brackets are only brackets: names are full of them."""
    glob = pattern if "*" in pattern or "?" in pattern else f"*{pattern}*"
    compiled = re.compile(translate(glob.replace("[", "[[]")))
    return lambda name: bool(compiled.match(name))


def chosen_models(trace: Trace, model: str) -> list[str]:
    labels = list(attribution(trace).models)
    if chosen := [model] if model in labels else list(filter(matcher(model), labels)):
        return chosen
    raise Error(f"no model is called {model!r}: the run has {', '.join(labels) or 'none'}")


def by_model(trace: Trace, table: pd.DataFrame, model: str | None) -> pd.DataFrame:
    return table if model is None else table[table["model"].isin(chosen_models(trace, model))].reset_index(drop=True)


def in_window(times: ArrayLike, start_ns: int | None, end_ns: int | None) -> Mask:
    if start_ns is not None and end_ns is not None and end_ns < start_ns:
        raise Error("the window ends before it starts")
    moments = np.asarray(times)
    inside: Mask = (moments >= (start_ns or 0)) & (moments < (2**62 if end_ns is None else end_ns))
    return inside
