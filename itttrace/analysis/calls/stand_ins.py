"""The CPU standing in for a device, as AUTO has it do until the device has compiled."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from itttrace import units
from itttrace.analysis.calls import measures
from itttrace.trace.facts import Model


@dataclass(frozen=True)
class StandIn:
    calls: int
    duration_ns: int  # from the start of the first to the end of the last
    device: str  # that took over

    @property
    def description(self) -> str:
        calls = units.plural(self.calls, "call")
        duration = units.duration(self.duration_ns)
        return f"AUTO ran {calls} on CPU, for {duration}, until {self.device} had compiled"


def stand_ins(models: dict[str, Model], calls: pd.DataFrame) -> dict[str, StandIn]:
    found = {}
    for label, model in models.items():
        if model.device.startswith("AUTO") and not _uses_all_devices(model):
            own = calls[(calls["model"] == label) & calls["timed"]]
            if stand_in := _stand_in(own):
                found[label] = stand_in
    return found


def _uses_all_devices(model: Model) -> bool:
    return model.settings.get("PERFORMANCE_HINT") == "CUMULATIVE_THROUGHPUT"


def _stand_in(calls: pd.DataFrame) -> StandIn | None:
    """Unless a device took over, nothing shows that it was compiling: it may have refused."""
    offloaded = measures.offloaded(calls)
    if offloaded.empty:
        return None
    on_cpu = calls[(calls.index < offloaded.index[0]) & (calls["device"] == "CPU")]
    if on_cpu.empty:
        return None
    duration_ns = int(on_cpu["end_ns"].max() - on_cpu["start_ns"].min())
    return StandIn(len(on_cpu), duration_ns, device=offloaded["device"].iloc[0])
