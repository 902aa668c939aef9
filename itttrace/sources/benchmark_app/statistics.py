"""benchmark_app's statistics report, which says what was run and how fast."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from pathlib import Path

from itttrace.errors import Error
from itttrace.sources import text
from itttrace.sources.benchmark_app import figures
from itttrace.trace.facts import BATCH, Benchmark, Model

CSV_HEADING = re.compile(
    r'(?mi)^ *"?(?:Command line parameters|Configuration setup|Execution results)[^\w\n]*$'
)
JSON_KEY = '"execution_results"'
FILE_NAMES = ("benchmark_report.csv", "benchmark_report.json")
PERCENTILE = re.compile(r"latency \((\d+) percentile\) \(ms\)")
STREAMS = re.compile(r"number of \S+ streams|\S+ streams num")
MEDIAN_RANK = 50


class Statistics:
    """The C++ tool, its JSON and the Python tool each have their own name for an entry."""

    def __init__(self, entries: dict[str, str]) -> None:
        self._entries = entries

    @property
    def lacks_counters(self) -> bool:
        """Whether its run wrote none, so that any beside it are of another run."""
        is_sorted = self._entry("-pcsort", "pcsort")  # which are written whatever the type
        return self._entry("-report type", "report type") == "no_counters" and not is_sorted

    def model(self) -> Model:
        """Without its layers."""
        settings = {
            figures.STREAMS: self._entry(*filter(STREAMS.fullmatch, self._entries)),
            figures.API: self._entry("api"),
            figures.REQUESTS: self._entry("number of parallel infer requests", "nireq"),
            BATCH: self._entry("batch size"),
        }
        return Model(
            key=figures.MODEL_KEY,
            name=self._entry("topology"),
            device=self._entry("target device"),
            settings={name: value for name, value in settings.items() if value},
            benchmark=self._benchmark(),
        )

    def _benchmark(self) -> Benchmark | None:
        iterations = figures.count(self._entry("total number of iterations", "iterations num"))
        if iterations is None:
            return None
        rank, latency_ns = self._ranked_latency()
        is_median = rank == MEDIAN_RANK
        return Benchmark(
            iterations=iterations,
            duration_ns=self._time("total execution time (ms)", "execution time"),
            frames_per_second=figures.decimal(self._entry("throughput")),
            median_ns=latency_ns if is_median else None,
            mean_ns=self._time("average latency (ms)", "avg latency", "latency avg"),
            min_ns=self._time("min latency (ms)", "min latency", "latency min"),
            max_ns=self._time("max latency (ms)", "max latency", "latency max"),
            percentile=None if is_median else rank,
            percentile_ns=None if is_median else latency_ns,
            resolution_ns=figures.resolution_ns(),
            read_ns=self._step("read model", "read network"),
            compile_ns=self._step("compile model", "load model", "load network"),
            import_ns=self._step("import model", "import network"),
            first_ns=self._step("first inference"),
        )

    def _ranked_latency(self) -> tuple[int, int | None]:
        """-latency_percentile takes the median's place, and in the C++ tool's JSON its name too."""
        for name in self._entries:
            if percentile := PERCENTILE.fullmatch(name):
                return int(percentile[1]), self._time(name)
        rank = figures.count(self._entry("percentile boundary")) or MEDIAN_RANK
        return rank, self._time("median latency (ms)", "latency (ms)", "latency median")

    def _step(self, *steps: str) -> int | None:
        names = [f"{step} time{unit}" for step in steps for unit in (" (ms)", "")]
        return self._time(*names)

    def _time(self, *names: str) -> int | None:
        return figures.time_ns(self._entry(*names))

    def _entry(self, *names: str) -> str:
        return next(filter(None, map(self._entries.get, names)), "")


def recognises(head: str) -> bool:
    return JSON_KEY in head or bool(CSV_HEADING.search(head))


def read(path: Path) -> Statistics:
    """The report is optional, so one that is missing or damaged is only empty."""
    entries: dict[str, str] = {}
    with suppress(Error, OSError, ValueError, AttributeError, RecursionError):
        content = text.read_text(path)
        reader = _from_json if JSON_KEY in content else _from_csv
        for name, value in reader(content):
            # The first counts: with -pcseq, the same names follow for each group of shapes.
            entries.setdefault(name.lower().replace("_", " "), value)
    return Statistics(entries)


def beside(folder: Path, suffix: str) -> Statistics:
    """Of a CSV and a JSON report, the one with that suffix."""
    paths = [folder / name for name in FILE_NAMES if (folder / name).is_file()]
    if not paths:
        return Statistics({})
    return read(max(paths, key=lambda path: path.suffix == suffix))


def _from_csv(content: str) -> list[tuple[str, str]]:
    lines = content.split("\n")
    delimiter = max(text.DELIMITERS, key=lambda mark: sum(mark in line for line in lines))
    rows = [text.cells(line, delimiter) for line in lines]
    # With a third cell, a decimal comma has met a comma delimiter.
    return [(row[0], row[1]) for row in rows if len(row) > 1 and not any(row[2:])]


def _from_json(content: str) -> list[tuple[str, str]]:
    report = json.loads(text.sound_json(content))
    results = report.get("execution_results", {})
    if "group" in results:  # with -pcseq, the Python tool writes the last group's over the run's
        results = {name: value for name, value in results.items() if not name.endswith(" latency")}
    # The results go first: in the C++ tool's set-up, `iterations_num` is the number asked for.
    others = [section for name, section in report.items() if name != "execution_results"]
    return [(name, str(value)) for section in (results, *others) for name, value in section.items()]
