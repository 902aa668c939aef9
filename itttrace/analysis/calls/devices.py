"""The device that ran each call."""

from __future__ import annotations

import numpy as np
import pandas as pd

from itttrace.trace.facts import Model


def call_devices(
    calls: pd.DataFrame, executions: pd.DataFrame, models: dict[str, Model]
) -> pd.Categorical[str]:
    """By its executions where AUTO or MULTI may choose, and else by its model. "" is unknown."""
    fixed = {label: ",".join(model.final_devices) for label, model in models.items()}
    devices = calls["model"].map(fixed).astype(object)
    choosing = [label for label, model in models.items() if model.chooses_device]
    kinds = executions.groupby("call")["device"].first().astype(object)
    kind = kinds.reindex(calls["batch"]).fillna("").to_numpy()
    for label in choosing:
        is_own = (calls["model"] == label).to_numpy()
        for each in np.unique(kind[is_own]):
            devices[is_own & (kind == each)] = _chosen(models[label], each)
    return pd.Categorical(devices)


def _chosen(model: Model, kind: str) -> str:
    if kind:
        return model.device_of_kind(kind)
    # Only an NPU's executions never show, and an older release's.
    if len(model.final_devices) == 1:
        return model.final_devices[0]
    return next((name for name in model.final_devices if name.startswith("NPU")), "")
