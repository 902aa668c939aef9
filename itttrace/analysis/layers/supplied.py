"""Gives the graph of --model to the models that were recorded without one."""

from __future__ import annotations

from dataclasses import replace

import pandas as pd

from itttrace.trace.facts import Model


def with_supplied_graph(
    models: dict[str, Model], supplied: Model, layer_keys: pd.DataFrame
) -> dict[str, Model]:
    """If several models lack a graph, it goes to those whose layers' names fit it."""
    lacking = [label for label, model in models.items() if model.graph is None]
    found = dict(models)
    for label in lacking:
        names = set(layer_keys["layer"][layer_keys["model"] == label])
        mostly_fits = len(names & supplied.runtime.keys()) > len(names) / 2
        if mostly_fits or len(lacking) == 1:
            found[label] = replace(
                models[label],
                graph=supplied.graph,
                shapes=supplied.shapes,
                runtime=models[label].runtime or supplied.runtime,
            )
    return found
