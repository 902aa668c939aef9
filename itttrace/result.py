"""The face of a trace in the Python API."""

from __future__ import annotations

import importlib
import inspect
from collections.abc import Callable
from typing import Any

import pandas as pd

from itttrace.analysis import TABLES
from itttrace.errors import Error
from itttrace.trace import Trace


class Result:
    """A run, as `itttrace.load` returns it."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace

    def __repr__(self) -> str:
        return f"<{self._trace.run.source} {str(self._trace.run.path)!r}>"

    @property
    def notices(self) -> list[str]:
        """What is missing from the data, or doubtful."""
        from itttrace.analysis.notices import notices

        return list(notices(self._trace))

    def table(self, name: str, /, **options: Any) -> pd.DataFrame:
        """The table of that name. docs/tables.md lists the tables, their columns and their options."""
        accepted = self._options(name)
        if unknown := sorted(options.keys() - set(accepted)):
            raise Error(f"the table {name} has no option {unknown[0]!r}: it takes {', '.join(accepted) or 'none'}")
        return _analysis(name)(self._trace, **options).copy()

    def _options(self, name: str) -> list[str]:
        return list(inspect.signature(_analysis(name)).parameters)[1:]


def _analysis(name: str) -> Callable[..., pd.DataFrame]:
    if name not in TABLES:
        raise Error(f"there is no table {name!r}: choose from {', '.join(TABLES)}")
    module, _, function = TABLES[name].partition(":")
    analyse: Callable[..., pd.DataFrame] = getattr(importlib.import_module(f"itttrace.analysis.{module}"), function)
    return analyse
