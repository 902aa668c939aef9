"""The models of a program that bypasses the Python API, from the order of OpenVINO's own events alone."""

from __future__ import annotations

import re

import pandas as pd

from itttrace import vocabulary
from itttrace.old_analysis.matching import Engine
from itttrace.trace import Trace


def models(trace: Trace, executions: pd.DataFrame, setup: pd.DataFrame) -> tuple[dict[Engine, str], dict[int, str]]:
    """A model key for each engine in `executions`, and for each row of `setup` that surely belongs to one."""
    owners: dict[Engine, str] = {}
    keys: dict[int, str] = {}
    engines = executions.groupby(["pid", "name"], observed=True)["start"].agg(["min", "size"]).reset_index()
    for pid in engines["pid"].unique().tolist():
        own, stages = engines[engines["pid"] == pid], setup[setup["pid"] == pid]
        counts = dict(zip(own["name"], own["size"], strict=True))
        made = {
            name: trace.facts.engines[pid, name].made_ns if (pid, name) in trace.facts.engines else first
            for name, first in zip(own["name"], own["min"], strict=True)
        }
        owners.update({(pid, name): f"{pid}:{vocabulary.model_name(name)}" for name in made})
        if not all(map(vocabulary.has_true_names, made)) and (stages["action"] != "read").sum() > 1:
            continue
        for rows, names in _rounds(stages[stages["action"] != "read"], made):
            if len(rows) == len(names):  # ModelN counts up from one compilation to the next
                keys.update(
                    {row: owners[pid, name] for row, name in zip(rows, sorted(names, key=_number), strict=True)}
                )
            elif (
                len(rows) == 1
                and names
                and max(map(counts.__getitem__, names)) - min(map(counts.__getitem__, names)) < 2
            ):
                keys[rows[0]] = owners[pid, min(names, key=_number)]  # HETERO: one compilation, run part by part
                owners.update({(pid, name): keys[rows[0]] for name in names})
        reads: list[int] = []
        for row, action in zip(stages.index, stages["action"], strict=True):
            if action != "read" and len(reads) == 1 and row in keys:
                keys[reads[0]] = keys[row]
            reads = [*reads, row] if action == "read" else []
    return owners, keys


def _rounds(compilations: pd.DataFrame, made: dict[str, int]) -> list[tuple[list[int], list[str]]]:
    """Compilations, with the engines that appeared after them. A round ends once each compilation can have one."""
    events = [(int(start), int(row), "") for row, start in zip(compilations.index, compilations["start"], strict=True)]
    rounds: list[tuple[list[int], list[str]]] = [([], [])]
    for _, row, name in sorted(events + [(time, -1, name) for name, time in made.items()]):
        rows, names = rounds[-1]
        if name:
            names.append(name)
        elif len(names) >= len(rows):
            rounds.append(([row], []))
        else:
            rows.append(row)
    return rounds


def _number(name: str) -> int:
    digits = re.search(r"\d{1,18}$", name)
    return int(digits[0]) if digits else 0
