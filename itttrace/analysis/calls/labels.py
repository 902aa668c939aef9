"""The label by which each model goes in every table."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from itttrace.trace.facts import Model


def labelled(models: Iterable[Model]) -> dict[str, Model]:
    """By name, in the order given. The second model of a name is "name#2"."""
    found: dict[str, Model] = {}
    namesakes: Counter[str] = Counter()
    for model in models:
        name = model.name or "model"
        label = name
        while label in found:
            namesakes[name] += 1
            label = f"{name}#{namesakes[name] + 1}"
        found[label] = replace(model, name=name)
    return found
