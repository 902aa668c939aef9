"""benchmark_app's counter reports, with the statistics and the execution graph beside them."""

from __future__ import annotations

import re
from pathlib import Path

from itttrace.errors import Error
from itttrace.sources import text
from itttrace.sources.benchmark_app import counters, execution_graph, statistics
from itttrace.trace import Run, Trace
from itttrace.trace.facts import LayerCounter, Model

ADVICE = "run benchmark_app with `-report_type average_counters -exec_graph_path exec_graph.xml`"
PRINTED_COUNT = re.compile(r"\bCount: +(\d+) iterations")


def recognises(path: Path) -> bool:
    head = text.head(path)
    if any(kind.recognises(head) for kind in (counters, statistics, execution_graph)):
        return True
    return bool(_reports(path))


def read(path: Path) -> Trace:
    trace = Trace(Run(path, "benchmark_app report"))
    folder = path if path.is_dir() else path.parent
    if execution_graph.recognises(text.head(path)):
        layers = execution_graph.counters(path)
        graph_files = [path]
    else:
        layers = _counters(_report_for(path, folder), trace.notices)
        graph_files = sorted(folder.glob("*.xml"))
    if not layers:
        raise Error(
            f"{path} is from benchmark_app, but has no executed layer with a time: "
            f"{ADVICE} and without -json_stats"
        )

    settings = statistics.read(folder)
    model = Model(
        key="benchmark_app",
        name=settings.topology or "model",
        device=settings.device,
        counters=layers,
        counted=_iterations(path, settings),
    )
    graph = execution_graph.best_match(graph_files, layers)
    if graph is None:
        trace.notices.append(
            f"No execution graph of this model is in {folder}, "
            f"so fused operations are unknown: {ADVICE}."
        )
    else:
        model.name = graph.model_name or model.name
        model.runtime = graph.runtime
    trace.facts.models[model.key] = model
    return trace


def _report_for(path: Path, folder: Path) -> Path:
    if counters.recognises(text.head(path)):
        return path
    reports = _reports(folder)
    if not reports:
        raise Error(
            f"{path} is benchmark_app's statistics report, with no counters beside it: {ADVICE}"
        )
    return reports[0]


def _reports(folder: Path) -> list[Path]:
    """The counter reports in a folder: CSV before JSON, and of each the newest first."""
    files = folder.glob("benchmark_*_report.*")
    reports = [file for file in files if counters.recognises(text.head(file))]
    return sorted(reports, key=lambda file: (file.suffix != ".csv", -file.stat().st_mtime))


def _counters(report: Path, notices: list[str]) -> list[LayerCounter]:
    try:
        return counters.parse(text.read_text(report), notices)
    except ValueError as error:
        raise Error(f"{report} is a damaged benchmark_app report ({error}): {ADVICE}") from None


def _iterations(path: Path, settings: statistics.Settings) -> int | None:
    """A capture of the console has its own count, which goes before the statistics report's."""
    count = settings.iterations
    if counters.PRINTED_MARK in text.head(path):
        printed = PRINTED_COUNT.search(text.read_text(path))
        if printed:
            count = printed[1]
    return int(count) if re.fullmatch("[0-9]{1,12}", count) else None
