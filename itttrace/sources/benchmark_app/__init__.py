"""benchmark_app's log, or its counter reports with the statistics and the graph beside them."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from itttrace.errors import Error
from itttrace.sources import runtime_graph, text
from itttrace.sources.benchmark_app import console, counters, execution_graph, printed, statistics
from itttrace.trace import Run, Trace
from itttrace.trace.facts import HOW_TO_GET_COUNTERS, Model
from itttrace.units import listed

ADVICE = "run benchmark_app with `-report_type average_counters -exec_graph_path exec_graph.xml`"
NO_LAYERS = f"There are no layer times: {HOW_TO_GET_COUNTERS}."
NO_GRAPH = (
    "No execution graph of this model lies beside the report, "
    f"so fused operations are unknown: {ADVICE}."
)
VTUNE_SUMMARY = "Collection and Platform Info"
NO_RESULTS = "The log ends before benchmark_app's results, so it has no latency or throughput."


def recognises(path: Path) -> bool:
    if path.is_dir():
        has_statistics = any((path / name).is_file() for name in statistics.FILE_NAMES)
        return has_statistics or bool(_reports(path))
    head = text.head(path)
    return any(kind.recognises(head) for kind in (counters, statistics, execution_graph))


def read(path: Path) -> Trace:
    trace = Trace(Run(path, "benchmark_app report"))
    folder = path if path.is_dir() else path.parent
    head = text.head(path)
    graph_files = sorted(folder.glob("*.xml"))
    if execution_graph.recognises(head):
        model = statistics.beside(folder, ".csv").model()
        model.counters = runtime_graph.counters(path)
        graph_files = [path]
    elif console.recognises(head) or counters.are_printed(head):
        model = _from_log(trace, path)
    elif counters.recognises(head):
        model = _from_counter_report(trace, path)
    else:
        model = _from_statistics(trace, path, folder)

    if model.counters:
        _add_graph(trace, model, graph_files)
    elif model.benchmark:
        trace.notices.append(NO_LAYERS)
    else:
        raise Error(_without_layers(path))
    model.name = model.name or "model"
    model.counted = model.benchmark.iterations if model.benchmark else None
    trace.facts.models[model.key] = model
    return trace


def _from_log(trace: Trace, path: Path) -> Model:
    log, number, runs = console.last_run(text.read_text(path))
    networks = printed.networks(log)
    if len(networks) > 1:  # they would pass for requests, and layers of one name be averaged
        raise Error(
            f"{path} has the counters of several networks ({listed(networks)}): "
            "save each as a file of its own"
        )
    if runs > 1:
        trace.notices.append(f"The file holds {runs} runs, and this is number {number}.")
    if VTUNE_SUMMARY in log:
        trace.notices.append("VTune's summary in this file is not read: save it by itself.")
    if version := console.openvino_version(log):
        trace.run.versions["openvino"] = version
    model = console.model(log)
    _add_counters(trace, model, path, log)
    if model.benchmark is None:
        if not model.counters:
            raise Error(
                f"{path} is benchmark_app's log, but ends before any result: the run failed, "
                "or the log is cut off"
            )
        trace.notices.append(NO_RESULTS)
        return model

    # The log does not name the device that was asked for. A report of the same run does.
    reported = statistics.beside(path.parent, ".csv").model()
    if reported.benchmark and reported.benchmark.duration_ns == model.benchmark.duration_ns:
        model.name = model.name or reported.name
        model.device = reported.device
    return model


def _from_counter_report(trace: Trace, path: Path) -> Model:
    reported = statistics.beside(path.parent, path.suffix)
    if reported.lacks_counters:  # a later run has overwritten that of these counters
        reported = statistics.Statistics({})
    model = reported.model()
    _add_counters(trace, model, path, text.read_text(path))
    if not model.counters:
        raise Error(_without_layers(path))
    return model


def _from_statistics(trace: Trace, path: Path, folder: Path) -> Model:
    reports = _reports(folder)
    if path.is_dir() and reports:
        return _from_counter_report(trace, reports[0])
    reported = statistics.beside(folder, ".csv") if path.is_dir() else statistics.read(path)
    model = reported.model()
    # Under another name it is a copy, and the counters beside it may be of any run.
    if reports and path.name in statistics.FILE_NAMES and not reported.lacks_counters:
        _add_counters(trace, model, reports[0], text.read_text(reports[0]))
    if model.benchmark is None and not model.counters:
        raise Error(
            f"{path} is benchmark_app's statistics report, with no readable results in it "
            f"and no counters beside it: {ADVICE}"
        )
    return model


def _reports(folder: Path) -> list[Path]:
    """The counter reports in a folder: CSV before JSON, and of each the newest first."""
    files = folder.glob("benchmark_*_report.*")
    reports = [file for file in files if counters.recognises(text.head(file))]
    return sorted(reports, key=lambda file: (file.suffix != ".csv", -file.stat().st_mtime))


def _add_counters(trace: Trace, model: Model, report: Path, content: str) -> None:
    try:
        found = counters.parse(content, trace.notices)
    except ValueError as error:
        raise Error(f"{report} is a damaged benchmark_app report ({error}): {ADVICE}") from None
    model.counters = found.layers
    if model.benchmark and not found.is_whole:
        model.benchmark = replace(model.benchmark, lost_layers=True)


def _add_graph(trace: Trace, model: Model, graph_files: list[Path]) -> None:
    graph = execution_graph.best_match(graph_files, model.counters)
    if graph is None:
        trace.notices.append(NO_GRAPH)
    else:
        model.name = graph.model_name or model.name
        model.runtime = graph.runtime


def _without_layers(path: Path) -> str:
    return (
        f"{path} is from benchmark_app, but has no executed layer with a time: "
        f"{ADVICE} and without -json_stats"
    )
