"""What the host's threads do while a GPU or an NPU runs a call."""

from __future__ import annotations

from dataclasses import dataclass

from itttrace import vocabulary
from itttrace.analysis.calls.outline import spans_frame
from itttrace.trace import Trace
from itttrace.trace.intervals import Intervals, Window
from itttrace.trace.spans import Label, Thread


@dataclass(frozen=True)
class HostSide:
    """Of one thread, by the plugin's own tasks."""

    enqueue: Intervals  # preparing the inputs, and handing the work over
    wait: Intervals  # for the device, and fetching the outputs

    def within(self, times: Intervals) -> HostSide:
        return HostSide(self.enqueue.within(times), self.wait.within(times))

    def excerpt(self, window: Window, origin_ns: int) -> HostSide:
        """The part in the window, timed from `origin_ns`."""

        def cut(times: Intervals) -> Intervals:
            start = window.clip(times.start) - origin_ns
            end = window.clip(times.end) - origin_ns
            return Intervals(start[start < end], end[start < end])

        return HostSide(cut(self.enqueue), cut(self.wait))


def host_sides(trace: Trace) -> dict[Thread, HostSide]:
    is_wanted = trace.select(_is_host_side)
    if not is_wanted.any():
        return {}
    is_wait = trace.select(lambda label: label.name.endswith(vocabulary.DEVICE_WAITS))
    spans = spans_frame(list(trace.spans(is_wanted)))
    sides = {}
    for _, own in spans.groupby(["pid", "tid"]):
        thread = int(own["pid"].iloc[0]), int(own["tid"].iloc[0])
        wait = Intervals.of_rows(own[is_wait[own["label"]]])
        sides[thread] = HostSide(Intervals.of_rows(own).without(wait), wait)
    return sides


def _is_host_side(label: Label) -> bool:
    return vocabulary.EXECUTION_DOMAINS.get(label.domain, "CPU") != "CPU"
