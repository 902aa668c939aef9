"""What compiling made of each operation of a model: its layer, and the device that runs it."""

from __future__ import annotations

from typing import NamedTuple

import pandas as pd

from itttrace import vocabulary
from itttrace.analysis.layers import devices
from itttrace.analysis.layers.workloads import Workload
from itttrace.graph import Op
from itttrace.graph.fates import fates
from itttrace.graph.formulas import MOVES
from itttrace.graph.weights import roles
from itttrace.trace.facts import RuntimeLayer


class CompiledOp(NamedTuple):
    device: str  # "" if unknown
    fate: str | None
    layer: str | None = None  # the first, for an operation that was broken up
    recovered: bool | None = None  # whether we found that layer, where OpenVINO does not list it
    inserted: tuple[str, ...] = ()  # the runtime's own layers that prepare its inputs


class CompiledOps:
    """`layers` are the run's timed ones. A model that was never compiled has none."""

    def __init__(self, workload: Workload, layers: pd.DataFrame) -> None:
        self._model = workload.model
        self._constant = roles(workload.graph).constant
        self._runtime = workload.runtime_layers(layers)
        self._fates = fates(workload.graph, self._runtime)
        self._layer_devices = devices.layer_devices(self._model)
        self._model_device = devices.model_device(self._model)
        self._idle = self._idle_layers(set(layers["layer"][layers["model"] == workload.label]))
        self._inserted = self._layers_without_ops() - self._idle

    def __getitem__(self, op: Op) -> CompiledOp:
        layers = [name for name in self._fates.layers.get(op, ()) if name not in self._idle]
        layer = next(iter(layers), None)
        device = self._device(op, layer)
        if not self._runtime:
            return CompiledOp(device, "folded" if op in self._constant else None)
        if layer is None:
            is_idle = op in self._fates.layers
            return CompiledOp(device, "removed" if is_idle else self._fates.of(op))
        fate = self._fates.of(op)
        inserted = self._inserted_before(layers) if fate == "executed" else ()
        return CompiledOp(device, fate, layer, op in self._fates.recovered, inserted)

    def inserted_layers(self) -> list[RuntimeLayer]:
        """The layers of the runtime graph that hold no operation of the model."""
        return [layer for name, layer in self._model.runtime.items() if name in self._inserted]

    def _idle_layers(self, timed: set[str]) -> set[str]:
        """A reshape or concatenation done in place stays in the runtime graph, but never runs."""
        moving = {
            name
            for name, members in self._fates.members.items()
            if all(op.type in MOVES for op in members)
        }
        untimed = moving - timed
        if timed.isdisjoint(self._model.runtime):  # so a missing time is no evidence
            return {name for name in untimed if self._runtime[name].type == "Reshape"}
        return untimed

    def _layers_without_ops(self) -> set[str]:
        return {
            name
            for name, members in self._fates.members.items()
            if not members and self._runtime[name].type not in vocabulary.NOT_LAYERS
        }

    def _device(self, op: Op, layer: str | None) -> str:
        if placed := self._model.placement.get(op.name):
            return placed
        return self._layer_devices.get(layer or "", self._model_device)

    def _inserted_before(self, layers: list[str]) -> tuple[str, ...]:
        reached = list(layers)
        for name in reached:  # which grows, to follow a chain of inserted layers
            for source in self._runtime[name].inputs:
                if source in self._inserted and source not in reached:
                    reached.append(source)
        return tuple(reached[len(layers) :])
