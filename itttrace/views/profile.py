"""What `itttrace profile` prints: the layers and the speed of each compiled model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from itttrace.analysis import Analysis
from itttrace.analysis.calls import measures
from itttrace.analysis.layers import groups
from itttrace.tables.layers import layers
from itttrace.tables.scaling import scaling
from itttrace.tables.table import Table

BRIEF = ["layer", "type", "MFLOPs", "gflops_per_s", "gbytes_per_s", "time_ns", "share"]


@dataclass(frozen=True)
class ModelProfile:
    model: str
    shape: str
    device: str
    layers: Table  # with shares of this model's layers
    inferences: int
    latency: measures.Latency | None  # of the steady calls; of the first, if there is no other


@dataclass(frozen=True)
class Profile:
    models: Sequence[ModelProfile]  # one for each input shape
    scaling: Table


def profile(analysis: Analysis) -> Profile:
    every_layer = layers(analysis)
    models = []
    for label, calls in analysis.calls.groupby("model", sort=False, observed=True):
        models.append(_model_profile(analysis, str(label), calls, every_layer))
    return Profile(models, scaling(analysis))


def _model_profile(
    analysis: Analysis, label: str, calls: pd.DataFrame, every_layer: Table
) -> ModelProfile:
    own = every_layer.frame[every_layer.frame["model"] == label]
    own = own.assign(
        MFLOPs=(own["flops"] + own["iops"]).astype(float) / 1e6,
        time_ns=own["p50_ns"].fillna(own["mean_ns"]),  # counters have only a mean
        share=groups.shares(own),
    )
    return ModelProfile(
        model=label,
        shape=calls["shape"].iloc[0],
        device=analysis.models[label].device,
        layers=Table(own, BRIEF, every_layer.notes),
        inferences=len(calls),
        latency=measures.latency(measures.steady(calls)) or measures.latency(calls),
    )
