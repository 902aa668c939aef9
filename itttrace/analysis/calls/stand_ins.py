"""The CPU standing in for a device, as AUTO has it do until the device has compiled."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from itttrace import units
from itttrace.analysis.calls import measures
from itttrace.trace.facts import Model

STILL_COMPILING = "(CPU)"  # among AUTO's execution devices


@dataclass(frozen=True)
class StandIn:
    calls: int
    duration_ns: int  # from the start of the first to the end of the last
    device: str  # that took over; "" if the run ended before one did

    @property
    def description(self) -> str:
        calls = units.plural(self.calls, "call")
        served = f"AUTO ran {calls} on CPU, for {units.duration(self.duration_ns)}"
        if self.device:
            return f"{served}, until {self.device} had compiled"
        return f"{served}, and the run ended while the device was still compiling"


def stand_ins(models: dict[str, Model], calls: pd.DataFrame) -> dict[str, StandIn]:
    found = {}
    for label, model in models.items():
        if model.device.startswith("AUTO") and not _uses_all_devices(model):
            own = calls[(calls["model"] == label) & calls["timed"]]
            if stand_in := _stand_in(model, own):
                found[label] = stand_in
    return found


def _uses_all_devices(model: Model) -> bool:
    return model.settings.get("PERFORMANCE_HINT") == "CUMULATIVE_THROUGHPUT"


def _stand_in(model: Model, calls: pd.DataFrame) -> StandIn | None:
    offloaded = measures.offloaded(calls)
    device = ""
    if len(offloaded):
        device = offloaded["device"].iloc[0]
        calls = calls[calls.index < offloaded.index[0]]
    elif STILL_COMPILING not in model.execution_devices:
        return None
    on_cpu = calls[calls["device"] == "CPU"]
    if on_cpu.empty:
        return None
    return StandIn(len(on_cpu), int(on_cpu["end_ns"].max() - on_cpu["start_ns"].min()), device)
