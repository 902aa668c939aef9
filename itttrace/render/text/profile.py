"""The output of `itttrace profile`."""

from __future__ import annotations

from typing import TYPE_CHECKING, TextIO

from itttrace import units
from itttrace.names import printable
from itttrace.render.text import tables

if TYPE_CHECKING:
    from itttrace.views.profile import ModelProfile, Profile


def write(profile: Profile, file: TextIO, top: int | None = None) -> None:
    """`top` limits the layers of each model."""
    for model in profile.models:
        print(printable(f"{model.model} {model.shape} on {model.device}"), file=file)
        tables.write(model.layers, "text", file, top)
        print(_speed(model), end="\n\n", file=file)
    tables.write(profile.scaling, "text", file, top=0)


def _speed(model: ModelProfile) -> str:
    text = units.plural(model.inferences, "inference")
    if model.latency is None:
        return text
    text += f": median latency {units.duration(model.latency.p50_ns)}"
    if model.latency.per_second is not None:
        text += f", throughput {units.number(model.latency.per_second)} per second"
        text += " while a call was running"
    return text
