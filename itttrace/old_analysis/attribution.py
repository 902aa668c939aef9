"""Turns a run's outline into what the user would count: models, and the inferences of each."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from itttrace import vocabulary
from itttrace.old_analysis import generation, native
from itttrace.old_analysis.matching import AMBIGUOUS, NO_CALL, Engine, match
from itttrace.old_analysis.outline import EXECUTION, SETUP, outline
from itttrace.trace import Trace, once
from itttrace.trace.facts import Model
from itttrace.trace.spans import Ints

UNKNOWN = -1


@dataclass(frozen=True)
class Attribution:
    models: dict[str, Model]  # by label
    # A row for each inference: model, pid, tid, start, end (UNKNOWN if it was never seen to end), mode, site, submit,
    # submit_tid, run_start, run_ns, callback_ns, first, failed, truncated, out_of_step, generation, phase.
    calls: pd.DataFrame
    executions: pd.DataFrame  # the outline's columns, with `call`: a row of `calls`, or AMBIGUOUS
    others: pd.DataFrame  # the rest of the outline, with `model`


@once
def attribution(trace: Trace) -> Attribution:
    spans = outline(trace)
    is_call, is_execution = spans["action"].isin(("infer", "submit")), spans["action"] == EXECUTION
    probed, others = spans[is_call].reset_index(drop=True), spans[~is_call & ~is_execution].reset_index(drop=True)
    # On a GPU or NPU, the probe times the call itself: the plugin's tasks show only the host's side of it.
    offloaded = (spans["device"] != "CPU") & spans["pid"].isin(probed["pid"].unique())
    executions = spans[is_execution & ~offloaded].reset_index(drop=True)
    found, owners = match(trace, probed, executions)

    orphans = executions[found == NO_CALL]
    strangers = orphans[~_engines(orphans).isin(list(owners))]
    unprobed_setup = others[(others["site"] == "") & others["action"].isin(SETUP)]
    native_owners, setup_keys = native.models(trace, strangers, unprobed_setup)
    unprobed, found[found == NO_CALL] = _unprobed_calls(trace, orphans, {**owners, **native_owners}, len(probed))
    others["key"] = pd.Series(setup_keys, dtype=object).reindex(others.index).fillna(others["key"].astype(object))

    calls = _timed(pd.concat([probed.astype({"key": object}), unprobed], ignore_index=True), executions, found)
    order = np.argsort(calls["submit"].to_numpy(), kind="stable")
    calls = calls.iloc[order].reset_index(drop=True)
    executions["call"] = np.where(found < 0, found, np.append(np.argsort(order), 0)[found.clip(-1)])
    phases, names = generation.phases(trace, calls, others[others["action"] == "generate"])
    models = _models(trace, calls, others, executions, names)
    labels = {model.key: label for label, model in models.items()}
    calls = calls.join(phases).assign(model=pd.Categorical(calls["key"].map(labels), list(models)))
    calls["first"] = _firsts(trace, calls, models)
    calls["out_of_step"] = _out_of_step(trace, calls, models)
    calls["callback_ns"] = _callback_times(trace, calls, others[others["action"] == "callback"])
    others["model"] = others["key"].map(labels).astype(object).fillna(others["name"].astype(object))
    return Attribution(models, calls, executions, others)


def untied(trace: Trace) -> int:
    """The number of executions that could belong to more than one model."""
    return int((attribution(trace).executions["call"] == AMBIGUOUS).sum())


def _engines(executions: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(executions[["pid", "name"]])


def _unprobed_calls(
    trace: Trace, orphans: pd.DataFrame, owners: dict[Engine, str], first: int
) -> tuple[pd.DataFrame, Ints]:
    """A call for each execution that has none, and its number. The nth execution of each HETERO part is one call."""
    engines = orphans.groupby(["pid", "name"], observed=True, sort=False)
    keys = np.array([owners[engine] for engine in _engines(engines.head(1))], object)[engines.ngroup().to_numpy()]
    whole = [key for key, model in trace.facts.models.items() if not model.device.startswith("HETERO")]
    turn = np.where(pd.Index(keys).isin(whole), np.arange(len(orphans)), engines.cumcount())
    calls = orphans.assign(key=keys).groupby(["pid", "key", turn], sort=False)
    return calls.head(1), np.asarray(first + calls.ngroup(), np.int64)


def _timed(calls: pd.DataFrame, executions: pd.DataFrame, found: Ints) -> pd.DataFrame:
    """A synchronous inference lasts as long as its call. Any other is where and when it ran."""
    tied = executions[found >= 0].groupby(found[found >= 0])
    ran = tied.agg(tid=("tid", "first"), start=("start", "min"), end=("end", "max"), truncated=("truncated", "any"))
    ran = ran.astype(np.int64).reindex(calls.index, fill_value=UNKNOWN)
    seen, asynchronous = ran["start"] != UNKNOWN, (calls["action"] == "submit") & ~calls["refused"]
    moved = seen & (asynchronous | (calls["action"] == EXECUTION))
    unseen, timed = asynchronous & ~seen, calls["latency_ns"] > 0
    own_end = np.where(unseen, np.where(timed, calls["start"] + calls["latency_ns"], UNKNOWN), calls["end"])
    return pd.DataFrame(
        {
            "key": calls["key"],
            "site": calls["site"],
            "pid": calls["pid"],
            "tid": np.where(moved, ran["tid"], calls["tid"]),
            "start": np.where(moved, ran["start"], calls["start"]),
            "end": np.where(moved, ran["end"], own_end),
            "mode": pd.Categorical.from_codes(
                np.select([calls["action"] == "infer", calls["action"] == "submit"], [0, 1], 2),
                pd.Index(["sync", "async", "native"]),
            ),
            "submit": calls["start"],
            "submit_tid": calls["tid"],
            "run_start": ran["start"],
            "run_ns": np.where(seen, ran["end"] - ran["start"], UNKNOWN),
            "failed": calls["error"] != "",
            "error": calls["error"],
            "truncated": np.where(moved, ran["truncated"] == 1, calls["truncated"]),
        }
    )


def _models(
    trace: Trace, calls: pd.DataFrame, others: pd.DataFrame, executions: pd.DataFrame, names: dict[str, str]
) -> dict[str, Model]:
    """In the order of their compilation. The second model of a name is "name#2"."""
    compiled = others[others["action"].isin(("compile", "import"))]
    devices = dict(zip(*(executions.drop_duplicates("name")[name] for name in ("name", "device")), strict=True))
    devices = {vocabulary.model_name(name): device for name, device in devices.items()}
    used = calls.drop_duplicates("key")
    pids = {
        **dict(zip(used["key"], used["pid"], strict=True)),
        **dict(zip(compiled["key"], compiled["pid"], strict=True)),
    }
    models: dict[str, Model] = {}
    taken: Counter[str] = Counter()
    for key in filter(None, dict.fromkeys([*compiled["key"], *trace.facts.models, *used["key"]])):
        name = key[1:] if key.startswith("?") else key.partition(":")[2]
        device = devices.get(name, "")
        bare = Model(key, names.get(key, name), pids.get(key), execution_devices=(device,) if device else ())
        model = trace.facts.models.get(key, bare)
        label = stem = model.name or "model"
        while label in models:
            taken[stem] += 1
            label = f"{stem}#{taken[stem] + 1}"
        models[label] = replace(model, name=stem)
    return models


def _firsts(trace: Trace, calls: pd.DataFrame, models: dict[str, Model]) -> np.ndarray:
    """A model's first inference is the first that succeeded, unless earlier ones went unrecorded."""
    first = np.zeros(len(calls), np.bool_)
    earliest = calls[~calls["failed"]].drop_duplicates("model")
    for row, label, submit in zip(earliest.index, earliest["model"], earliest["submit"], strict=True):
        called = models[label].first_call_ns
        gaps = [(start, end) for start, end in trace.paused if start < submit]
        first[row] = not any(called is None or start <= called < end for start, end in gaps)
    return first


def _out_of_step(trace: Trace, calls: pd.DataFrame, models: dict[str, Model]) -> np.ndarray:
    """Calls that were waiting when recording began may have shifted every later run onto a neighbour's call."""
    doubtful = np.zeros(len(calls), np.bool_)
    for label, model in models.items() if trace.paused else ():
        called = model.first_call_ns
        if resumed := [end for _, end in trace.paused if called is not None and called < end]:
            own = calls[(calls["model"] == label) & (calls["submit"] >= min(resumed)) & (calls["mode"] != "sync")]
            queued = (own["submit"].to_numpy()[1:] < own["end"].to_numpy()[:-1]).any()
            doubtful[own.index[own["mode"] == "async"]] = queued or (own["mode"] == "native").any()
    return doubtful


def _callback_times(trace: Trace, calls: pd.DataFrame, callbacks: pd.DataFrame) -> Ints:
    """A model's callbacks run in the order in which its inferences ended."""
    times = np.full(len(calls), UNKNOWN)
    sites = [site for site, facts in trace.facts.sites.items() if facts.callback]
    expecting = calls[calls["site"].isin(sites) & ~calls["failed"] & (calls["end"] != UNKNOWN)].sort_values("end")
    for (pid, key), own in callbacks.groupby(["pid", "key"]):
        waiting = expecting[(expecting["pid"] == pid) & (expecting["key"] == key)]
        rows, ends, turn = waiting.index.tolist(), waiting["end"].tolist(), 0
        for start, end in zip(own["start"].tolist(), own["end"].tolist(), strict=True):
            if turn < len(rows) and ends[turn] <= start:
                times[rows[turn]] = end - start
                turn += 1
    return times
