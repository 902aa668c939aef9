"""What is not about models: a program's own tasks, and the functions and call stacks that VTune sampled."""

from __future__ import annotations

from typing import Any

from itttrace import vocabulary
from itttrace.names import shorten
from itttrace.old_analysis.attribution import attribution
from itttrace.old_analysis.functions import functions, stacks
from itttrace.old_analysis.spans import hotspots
from itttrace.render.html.grids import Grid, grid, text
from itttrace.trace import Trace

MOST_ROWS = 2000
MOST_FRAMES = 5000


def tasks(trace: Trace) -> Grid | None:
    """Beside a model, only the user's own: OpenVINO's are what the stages and layers were made from."""

    def wanted(domain: str) -> bool:
        return domain != vocabulary.PROBE_DOMAIN and not (attribution(trace).models and vocabulary.is_runtime(domain))

    if trace.profile.task_totals is None and not any(map(wanted, {label.domain for label in trace.labels})):
        return None
    table = hotspots(trace)
    table = table[table["domain"].map(wanted).astype(bool)]
    return grid(table, MOST_ROWS, "hotspots") if len(table) else None


def function_table(trace: Trace) -> Grid | None:
    if trace.profile.samples is None and not trace.profile.missing:
        return None
    return grid(table, MOST_ROWS, "functions") if len(table := functions(trace)) else None


def flame(trace: Trace) -> dict[str, Any] | None:
    """The widest frames of the call tree, each as function, module, depth, and its start and width in CPU time."""
    if trace.profile.samples is None or (table := stacks(trace)).empty:
        return None
    frames: list[list[Any]] = [["all", 0, 0, 0]]
    path = frames[:]  # the frames of the stack before, which in sorted order are the only ones that can go on
    for names, cpu_ns in sorted(zip(table["stack"].str.split(";"), table["cpu_ns"].tolist(), strict=True)):
        for depth, name in enumerate(names, 1):
            if depth == len(path) or path[depth][0] != name:
                path[depth:] = [[name, depth, frames[0][3], 0]]
                frames.append(path[depth])
        del path[len(names) + 1 :]
        for frame in path:
            frame[3] += cpu_ns
    modules = {frame.function: frame.module for frame in trace.profile.frames}
    widest = sorted(frames, key=lambda frame: (-frame[3], frame[1]))[:MOST_FRAMES]
    return {
        "frames": [(shorten(text(name), 200), text(modules.get(name, "")), *rest) for name, *rest in widest],
        "notes": [f"The widest {MOST_FRAMES:,} of {len(frames):,} frames."] * (len(frames) > MOST_FRAMES),
    }
