"""What is missing from a trace or doubtful in it, and how much the tracing itself weighs."""

from __future__ import annotations

from collections.abc import Iterator

from itttrace import units, vocabulary
from itttrace.old_analysis.attribution import UNKNOWN, attribution, untied
from itttrace.old_analysis.outline import OWN, SETUP
from itttrace.trace import Trace, once


@once
def notices(trace: Trace) -> list[str]:
    flaws = trace.source.flaws()
    derived = [*_failures(trace), *_gaps(trace, flaws.open_spans), *_missing_layers(trace)]
    return [*dict.fromkeys([*trace.notices, *flaws.damage]), *derived]


def overhead(trace: Trace) -> str | None:
    """An estimate: the number of spans times the cost of one, as measured on that machine right after the run."""
    run, others = trace.run, attribution(trace).others
    if not run.span_cost_ns or not run.duration_ns or not run.span_count:
        return None
    recording_ns = run.span_count * run.span_cost_ns
    own_ns = (others["end"] - others["start"])[others["action"] == OWN[0]].sum()
    return (
        f"Estimated overhead: {units.duration(recording_ns)} for {units.plural(run.span_count, 'span')} "
        f"at {run.span_cost_ns:.0f} ns each ({units.percent(recording_ns / run.duration_ns)} of the run), "
        f"and {units.duration(own_ns)} of own work between stages."
    )


def _failures(trace: Trace) -> Iterator[str]:
    found = attribution(trace)
    setup = found.others[found.others["action"].isin(SETUP) & (found.others["error"] != "")]
    for row in setup.drop_duplicates(["action", "model", "error"])[:3].to_dict("records"):
        yield f"Failed to {row['action']} {row['model'] or 'a model'}: {_brief(row['error'])}"
    for _, failed in list(found.calls[found.calls["failed"]].groupby("model", observed=True))[:3]:
        model = failed["model"].iloc[0]
        yield f"{units.plural(len(failed), 'inference')} of {model} failed: {_brief(failed['error'].iloc[0])}"


def _gaps(trace: Trace, open_spans: int) -> Iterator[str]:
    found = attribution(trace)
    if cut := open_spans:
        yield f"{units.plural(cut, 'span')} never ended. Open spans are marked truncated, and are in no percentile."
    for model in found.calls["model"][found.calls["out_of_step"]].unique():
        yield (
            f"Calls of {model} may have been waiting when recording began, so its runs cannot be tied to their calls. "
            "Run and layer times hold; queue waits and differing shapes are left out."
        )
    if ambiguous := untied(trace):
        yield (
            f"{units.plural(ambiguous, 'asynchronous execution')} cannot be tied to one model, as several had calls "
            "waiting. Their times and layers are left out. One synchronous call of each model would tie them."
        )
    elif unseen := int(((found.calls["end"] == UNKNOWN) & ~found.calls["failed"]).sum()):
        yield f"{units.plural(unseen, 'asynchronous inference')} started, but the trace does not show the run."


def _missing_layers(trace: Trace) -> Iterator[str]:
    found = attribution(trace)
    used = {label: found.models[label] for label in found.calls["model"][~found.calls["failed"]].unique()}
    counts = found.calls["model"][~found.calls["failed"] & ~found.calls["truncated"]].value_counts()
    for label, model in used.items() if trace.run.detail != "stages" else ():
        if model.counters and model.counted and model.counted < counts[label]:
            some = f"{model.counted:,} of {counts[label]:,}"
            yield f"The layer times of {label} are the means of only its first {some} calls."
        devices = [device for device in model.execution_devices if not device.strip("(").startswith("CPU")]
        if devices and not model.counters:
            remedy = (
                "Add --perf-counters, which changes the compiled model" if model.device else "They need the Python API"
            )
            yield f"{label} ran on {', '.join(devices)}, where only the performance counters time layers. {remedy}."
    native = found.executions[found.executions["call"].isin(found.calls.index[found.calls["mode"] == "native"])]
    if not all(map(vocabulary.has_true_names, native["name"][native["device"] == "CPU"].unique())):
        yield "The events of this OpenVINO tell neither models nor layers apart, only layer types. 2026.1 and later do."


def _brief(error: str) -> str:
    return error if len(error) < 200 else f"{error[:200]}…"
