"""Where the main thread's wall time went. Each moment goes to the first part that can claim it, so they add up."""

from __future__ import annotations

import numpy as np
import pandas as pd

from itttrace import vocabulary
from itttrace.old_analysis.attribution import UNKNOWN, attribution
from itttrace.old_analysis.intervals import Intervals
from itttrace.old_analysis.layer_times import inference_layer_ns
from itttrace.old_analysis.outline import OWN, outline
from itttrace.old_analysis.spans import require_spans
from itttrace.trace import Trace
from itttrace.trace.spans import Kind

# Part: what it means. The last two appear only where they are not 0.
PARTS = {
    "startup": "start-up and imports",
    "read": "reading models",
    "compile": "compiling",
    "layers": "layers",
    "outside_layers": "infer calls, outside any layer",
    "waiting": "waiting for inferences on other threads",
    "user_tasks": "your own ITT tasks",
    "itttrace": "itttrace's own work",
    "other": "the rest",
    "inference": "infer calls, layers not recorded",
    "not_recorded": "not recorded",
}


def budget(trace: Trace) -> pd.DataFrame:
    require_spans(trace, "budget")
    found, (pid, tid) = attribution(trace), main_thread(trace)
    calls = found.calls[found.calls["end"] != UNKNOWN]
    wall_ns = trace.run.duration_ns or max((int(chunk.end.max()) for chunk in trace.spans()), default=0)
    own = found.others[(found.others["pid"] == pid) & (found.others["tid"] == tid)]
    here = (calls["pid"] == pid) & (calls["submit_tid"] == tid)
    blocking = calls[here & (calls["mode"] != "async")]

    def during(*actions: str) -> Intervals:
        return _covered(own[own["action"].isin(actions)])

    claims = [
        ("itttrace", during(*OWN)),
        ("read", during("read", "convert")),
        ("compile", during("compile", "import")),
        ("inference", _covered(blocking)),
        ("outside_layers", _submitting(trace, pid, tid)),
        ("waiting", during("wait")),
        ("not_recorded", Intervals.covering(*np.reshape(trace.paused, (-1, 2)).T)),
        ("user_tasks", _user_tasks(trace, pid, tid)),
        ("startup", Intervals.covering([0], [_startup_end(trace, pid, own, calls)])),
        # The probe sees the waits for what this thread started. Of other threads' inferences, it cannot.
        ("waiting", _covered(calls[~here])),
        ("other", Intervals.covering([0], [wall_ns])),
    ]
    times, claimed = dict.fromkeys(PARTS, 0), Intervals.covering()
    for part, intervals in claims:
        before, claimed = claimed.length(wall_ns), claimed.union(intervals)
        times[part] += claimed.length(wall_ns) - before
    notes = _divide_calls(trace, blocking, times)
    table = pd.DataFrame(times.items(), columns=["part", "total_ns"])
    table = table[(table["total_ns"] > 0) | (table.index < len(PARTS) - 2)].reset_index(drop=True)
    table["share"] = table["total_ns"] / (wall_ns or np.nan)
    table.attrs["notes"] = notes
    return table


def main_thread(trace: Trace) -> tuple[int, int]:
    """Of the launched process or, if that was only a shell or a wrapper, of the first that did anything."""
    found = attribution(trace)
    active = pd.concat([found.others[["pid", "tid", "start"]], found.calls[["pid", "tid", "start"]]]).sort_values(
        "start"
    )
    pids = [*active["pid"].unique().tolist(), *(pid for pid, _ in trace.threads)]
    pid = trace.run.pid if trace.run.pid in pids or not pids else pids[0]
    threads = active["tid"][active["pid"] == pid].tolist() + [tid for owner, tid in trace.threads if owner == pid]
    posix = pid in threads or trace.run.source == "itttrace result"  # where the main thread's id is the process's
    return pid or 0, pid or 0 if posix or not threads else threads[0]


def _covered(spans: pd.DataFrame) -> Intervals:
    return Intervals.covering(spans["start"], spans["end"])


def _submitting(trace: Trace, pid: int, tid: int) -> Intervals:
    spans = outline(trace)
    return _covered(spans[(spans["action"] == "submit") & (spans["pid"] == pid) & (spans["tid"] == tid)])


def _user_tasks(trace: Trace, pid: int, tid: int) -> Intervals:
    wanted = trace.select(
        lambda label: (
            label.kind != Kind.FRAME
            and label.domain != vocabulary.PROBE_DOMAIN
            and not vocabulary.is_runtime(label.domain)
        )
    )
    chunks = (chunk for chunk in trace.spans(wanted) if (chunk.pid, chunk.tid) == (pid, tid))
    return Intervals.covering().union(*(Intervals.covering(chunk.start, chunk.end) for chunk in chunks))


def _startup_end(trace: Trace, pid: int, own: pd.DataFrame, calls: pd.DataFrame) -> int:
    """The last import of the script before its first stage; without the probe, its first event."""
    firsts = [*own["start"][:1], *calls["start"][calls["pid"] == pid][:1]]
    return trace.facts.imports_end_ns.get(pid) or min(firsts, default=0)


def _divide_calls(trace: Trace, blocking: pd.DataFrame, times: dict[str, int]) -> list[str]:
    """A blocking call's layers count as this thread's even if, as under AUTO, they ran on a worker."""
    duration, layers_ns = (blocking["end"] - blocking["start"]).to_numpy(), inference_layer_ns(trace)[blocking.index]
    means = [sum(layer.mean_ns for layer in model.counters) for model in attribution(trace).models.values()]
    counted = np.array([*means, 0])[blocking["model"].cat.codes] * ~blocking["failed"].to_numpy()
    derived = (layers_ns == 0) & (counted > 0)
    divisible = (layers_ns > 0) | derived | blocking["failed"].to_numpy()
    whole = min(int(duration[divisible].sum()), times["inference"])
    times["layers"] = min(int(layers_ns.sum() + counted[derived].sum()), whole)
    times["outside_layers"] += whole - times["layers"]
    times["inference"] -= whole
    return ["The time in layers is derived from the counters' means."] if derived.any() else []
