"""benchmark_app's counter reports, with the statistics report and the execution graph that lie beside them."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from pathlib import Path

from itttrace import vocabulary
from itttrace.errors import Error
from itttrace.sources import markup, runtime_graph, text
from itttrace.sources.benchmark_app import counters
from itttrace.trace import Run, Trace
from itttrace.trace.facts import LayerCounter, Model, RuntimeLayer

STATISTICS = re.compile(
    r"^\"?(?:Command line parameters|Configuration setup)[^\w\n]*$|\"execution_results\"", re.MULTILINE
)
# What is read of the statistics report, by its name in CSV and in the JSON of the C++ tool.
SETTINGS = {
    "topology": "topology",
    "target device": "target_device",
    "total number of iterations": "iterations_num",
}
AGAIN = "run benchmark_app with `-report_type average_counters -exec_graph_path exec_graph.xml`"


def recognises(path: Path) -> bool:
    head = text.head(path)
    return counters.recognises(head) or bool(STATISTICS.search(head)) or _is_graph(head) or bool(_reports(path))


def read(path: Path) -> Trace:
    trace = Trace(Run(path, "benchmark_app report"))
    folder, head = path if path.is_dir() else path.parent, text.head(path)
    if _is_graph(head):
        layers, graphs = _graph_counters(path), [path]
    else:
        report = path if counters.recognises(head) else next(iter(_reports(folder)), None)
        if report is None:
            raise Error(f"{path} is benchmark_app's statistics report, with no counters beside it: {AGAIN}")
        try:
            layers, graphs = counters.parse(text.read_text(report), trace.notices), sorted(folder.glob("*.xml"))
        except ValueError as error:
            raise Error(f"{report} is a damaged benchmark_app report ({error}): {AGAIN}") from None
    if not layers:
        raise Error(
            f"{path} is from benchmark_app, but has no executed layer with a time: {AGAIN} and without -json_stats"
        )

    settings = _statistics(folder)
    printed = re.search(r"\bCount: +(\d+) iterations", text.read_text(path)) if "layerType:" in head else None
    runs = printed[1] if printed else settings.get("total number of iterations", "")
    name, runtime = _matching_graph(graphs, layers)
    model = Model(
        key="benchmark_app",
        name=name or settings.get("topology") or "model",
        device=settings.get("target device", ""),
        runtime=runtime,
        counters=layers,
        counted=int(runs) if re.fullmatch("[0-9]{1,12}", runs) else None,
    )
    trace.facts.models[model.key] = model
    if not runtime:
        trace.notices.append(
            f"No execution graph of this model is in {folder}, so fused operations are unknown: {AGAIN}."
        )
    return trace


def _reports(folder: Path) -> list[Path]:
    """The counter reports in a folder: the newest first, and CSV before JSON."""
    files = [file for file in folder.glob("benchmark_*_report.*") if counters.recognises(text.head(file))]
    return sorted(files, key=lambda file: (file.suffix != ".csv", -file.stat().st_mtime))


def _statistics(folder: Path) -> dict[str, str]:
    found: dict[str, str] = {}
    with suppress(Error, OSError, ValueError, AttributeError, RecursionError):
        for section in json.loads(text.read_text(folder / "benchmark_report.json")).values():
            found |= {key: str(value) for key, value in section.items()}
    with suppress(Error, OSError):
        lines = text.read_text(folder / "benchmark_report.csv").split("\n")
        found = {row[0].lower(): row[1] for line in lines if len(row := text.cells(line, text.delimiter(line))) > 1}
    return {name: value for name, key in SETTINGS.items() if (value := found.get(name) or found.get(key))}


def _is_graph(head: str) -> bool:
    return "<net" in head and "execTimeMcs" in head


def _graph_counters(path: Path) -> list[LayerCounter]:
    """An execution graph has the counters too, if they were on."""
    return [
        LayerCounter(layer.get("name", ""), layer.get("type", ""), data.get("primitiveType", ""), round(time * 1000))
        for layer in markup.parse(path).iterfind("layers/layer")
        if (data := layer.find("data")) is not None
        and layer.get("type") not in vocabulary.NOT_LAYERS
        and (time := text.number(data.get("execTimeMcs", ""))) is not None
    ]


def _matching_graph(paths: list[Path], layers: list[LayerCounter]) -> tuple[str, dict[str, RuntimeLayer]]:
    """The model's name and runtime graph, from the file that has the most of these layers, and over half of them."""
    best: tuple[str, dict[str, RuntimeLayer]] = ("", {})
    most = len(layers) // 2
    for path in paths:
        with suppress(Error, OSError):
            if _is_graph(text.head(path)):
                graph = runtime_graph.read(path)
                if (known := sum(layer.name in graph for layer in layers)) > most:
                    best, most = (markup.parse(path).get("name", ""), graph), known
    return best
