"""The models of a run: one for each compilation or import."""

from __future__ import annotations

from dataclasses import replace

import pandas as pd

from itttrace.old_analysis.attribution import attribution
from itttrace.old_analysis.layer_runs import layer_names
from itttrace.old_analysis.selection import by_model
from itttrace.trace import Trace, once
from itttrace.trace.facts import Model

COLUMNS = "model pid device execution_devices cache_hit inferences inputs precision streams threads settings error"


@once
def by_label(trace: Trace) -> dict[str, Model]:
    """The `model` of every table, and what is known of it."""
    found, supplied = dict(attribution(trace).models), trace.facts.supplied
    lacking = [label for label, model in found.items() if model.graph is None] if supplied else []
    for label in lacking:
        model = found[label]
        if supplied and (len(lacking) == 1 or _fits(supplied, layer_names(trace).get(label, set()))):
            found[label] = replace(
                model, graph=supplied.graph, shapes=supplied.shapes, runtime=model.runtime or supplied.runtime
            )
    return found


def models(trace: Trace, model: str | None = None) -> pd.DataFrame:
    found = attribution(trace)
    counts = found.calls["model"].value_counts()
    failures = found.others[found.others["action"].isin(("compile", "import"))].set_index("model")["error"].to_dict()
    rows = [
        (
            label,
            facts.pid,
            facts.device,
            ",".join(facts.execution_devices),
            facts.cache_hit,
            counts.get(label) or facts.counted or 0,
            ",".join(name + shape for name, shape in facts.inputs.items()),
            *(
                facts.settings.get(name, "")
                for name in ("INFERENCE_PRECISION_HINT", "NUM_STREAMS", "INFERENCE_NUM_THREADS")
            ),
            " ".join(f"{name}={value}" for name, value in facts.settings.items()),
            failures.get(label, ""),
        )
        for label, facts in found.models.items()
    ]
    table = pd.DataFrame(rows, columns=COLUMNS.split()).astype(
        {"pid": "Int64", "cache_hit": "boolean", "inferences": int}
    )
    table = by_model(trace, table, model)
    table.attrs["brief"] = [name for name in table if name not in ("pid", "settings")]
    return table


def _fits(model: Model, layers: set[str]) -> bool:
    return 2 * len(layers & model.runtime.keys()) > len(layers)
