"""What differs in how two runs were set up."""

from __future__ import annotations

import shlex

import pandas as pd

from itttrace.old_analysis.models import by_label
from itttrace.old_analysis.steady import has_inferences, steady_calls
from itttrace.trace import Trace
from itttrace.trace.counters import QUOTA


def differences(base: Trace, new: Trace, pairs: dict[str, str]) -> pd.DataFrame:
    """model, item, base and new, for each item that differs."""
    # Between inputs of different kinds, an item that one of them lacks was not recorded, and need not have changed.
    lacking_counts = base.run.source == new.run.source
    subjects = [("", _of_run(base), _of_run(new))]
    ours, theirs = _of_models(base), _of_models(new)
    subjects += [(label, ours[label], theirs[other]) for label, other in pairs.items()]
    rows = [
        (model, item, before.get(item) or None, after.get(item) or None)
        for model, before, after in subjects
        for item in {**before, **after}
        if before.get(item, "") != after.get(item, "") and (lacking_counts or (before.get(item) and after.get(item)))
    ]
    return pd.DataFrame(rows, columns=["model", "item", "base", "new"], dtype=object)


def _of_run(trace: Trace) -> dict[str, str]:
    run = trace.run
    quotas = [f"{series.value.min():g}" for series in trace.counters if series.name == QUOTA and len(series.value)]
    return {
        "source": run.source,
        "command": shlex.join(run.command),
        "exit status": "" if run.exit_status is None else str(run.exit_status),
        "detail": run.detail,
        **run.versions,
        **run.machine,
        "cpu quota": "".join(quotas[:1]),
    }


def _of_models(trace: Trace) -> dict[str, dict[str, str]]:
    found = {}
    for label, model in by_label(trace).items():
        found[label] = {
            "name": label,
            "device": model.device,
            "execution devices": ",".join(model.execution_devices),
            "inputs": ",".join(model.inputs.values()),
            "cache hit": {True: "yes", False: "no", None: ""}[model.cache_hit],
            **model.settings,
        }
    for name, calls in steady_calls(trace).groupby("model") if has_inferences(trace) else ():
        shapes = sorted(calls["shape"].unique())
        found[str(name)]["calls"] = ", ".join(sorted(calls["mode"].unique()))
        if "?" in found[str(name)]["inputs"] or ".." in found[str(name)]["inputs"]:
            found[str(name)]["shapes"] = shapes[0] + f" and {len(shapes) - 1:,} more" * (len(shapes) > 1)
    return found
