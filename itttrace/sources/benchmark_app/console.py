"""What benchmark_app prints of a run, in C++ and in Python, from 2021 on."""

from __future__ import annotations

import re
from typing import NamedTuple

from itttrace.sources.benchmark_app import figures
from itttrace.trace.facts import BATCH, Benchmark, Model

COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
FIGURE = r"(?P<figure>\d[\d.,' ]*?(?:e[-+]?\d+)?)"
TIME = rf"{FIGURE} *(?P<unit>ms|[uµμ]s)\b"


def _line(label: str, value: str) -> re.Pattern[str]:
    """After anything, such as "[ INFO ]" or the time that a CI job puts before each line."""
    return re.compile(rf"(?<![\w-]){label}[ \t]*{value}", re.IGNORECASE)


FIRST_STEP = re.compile(r"(?=\[Step 1/\d+\])")
LATER_STEP = re.compile(r"\[Step \d+/11\] (?:Loading|Reading|Measuring|Dumping|Parsing)")
COUNT = _line("Count:", rf"{FIGURE} +iterations")
DURATION = _line("Duration:", TIME)
THROUGHPUT = _line("Throughput:", rf"{FIGURE} *FPS")
# Up to 2021 the only latency is the median.
MEDIAN = _line("(?:Median|Latency):", TIME)
PERCENTILE = _line(r"\(?(?P<rank>\d+) percentile\)?:", TIME)
MEAN = _line("(?:Average|Avg):", TIME)
MINIMUM = _line("Min:", TIME)
MAXIMUM = _line("Max:", TIME)
BY_SHAPE = "Latency for each data shape group"

READ = _line("Read (?:model|network) took", TIME)
COMPILE = _line("(?:Compile model|Load network) took", TIME)
IMPORT = _line("Import (?:model|network) took", TIME)
FIRST = _line("First inference took", TIME)

NAME = re.compile(r"\bNETWORK_NAME: *(\S.*)")
DEVICES = re.compile(r"Execution Devices: *\[?(.*)")
DEVICE = re.compile(r"[A-Z]+(?:\.\d+)?")
VERSION = re.compile(r"Build \.{3,} *(\d{4}\.\d+\S*)")
INPUTS = re.compile(r"(?:Model|Network) inputs:(.*?)(?:Model|Network) outputs:", re.DOTALL)
INPUT = re.compile(r"(\S+) \(node: .*/ *(\[[\d,.? ]*\])")
SETTINGS = {
    figures.STREAMS: re.compile(r"\bNUM_STREAMS: *(\d+)|using (\d+) streams for"),
    "INFERENCE_NUM_THREADS": re.compile(r"\bINFERENCE_NUM_THREADS: *(\d+)"),
    "PERFORMANCE_HINT": re.compile(r"\bPERFORMANCE_HINT: *(?:PerformanceMode\.)?(\w+)"),
    "INFERENCE_PRECISION_HINT": re.compile(r"\bINFERENCE_PRECISION_HINT: *(?:<Type: ')?(\w+)"),
    "PERF_COUNT": re.compile(r"\bPERF_COUNT: *(\w+)"),
    figures.API: re.compile(r"Start inference (a?sync)hronously"),
    figures.REQUESTS: re.compile(r"(\d+) inference requests"),
    BATCH: re.compile(r"(?:Model|Network) batch size(?: was changed to)?: *(\d+)"),
}
AS_IN_CPP = {"float32": "f32", "float16": "f16", "bfloat16": "bf16", "True": "YES", "False": "NO"}


class LastRun(NamedTuple):
    log: str
    number: int  # from 1
    runs: int  # in the file


def recognises(head: str) -> bool:
    if "[Step " in head and LATER_STEP.search(head):
        return True
    return "FPS" in head and bool(COUNT.search(head) and THROUGHPUT.search(head))


def last_run(content: str) -> LastRun:
    """Of those that ended, if any did."""
    plain = COLOUR.sub("", content).replace("\xa0", " ")
    before, *started = FIRST_STEP.split(plain)
    parts = [before, *started] if not started or THROUGHPUT.search(before) else started
    logs = [log for part in parts for log in _apart(part)]
    ended = [number for number, log in enumerate(logs, 1) if THROUGHPUT.search(log)]
    number = max(ended, default=len(logs))
    return LastRun(logs[number - 1], number, len(logs))


def _apart(content: str) -> list[str]:
    """Runs whose first steps were not kept. Each ends with its throughput."""
    ends = [match.end() for match in THROUGHPUT.finditer(content)][:-1]
    return [content[start:end] for start, end in zip([0, *ends], [*ends, None], strict=True)]


def model(log: str) -> Model:
    """Without its layers."""
    name = NAME.search(log)
    devices = DEVICES.search(log)
    return Model(
        key=figures.MODEL_KEY,
        name=name[1].strip() if name else "",
        execution_devices=tuple(DEVICE.findall(devices[1])) if devices else (),
        settings=_settings(log),
        inputs=_inputs(log),
        benchmark=_benchmark(log),
    )


def openvino_version(log: str) -> str | None:
    version = VERSION.search(log)
    return version[1] if version else None


def _settings(log: str) -> dict[str, str]:
    settings = {}
    for name, pattern in SETTINGS.items():
        if match := pattern.search(log):
            value = next(filter(None, match.groups()))
            settings[name] = AS_IN_CPP.get(value, value)
    return settings


def _inputs(log: str) -> dict[str, str]:
    """They are printed as read, and again after any reshaping."""
    listings = INPUTS.findall(log)
    return dict(INPUT.findall(listings[-1])) if listings else {}


def _benchmark(log: str) -> Benchmark | None:
    count = COUNT.search(log)
    iterations = figures.count(count["figure"]) if count else None
    if count is None or iterations is None:
        return None
    results = log[count.start() :]
    overall, _, _ = results.partition(BY_SHAPE)
    throughput = THROUGHPUT.search(results)
    percentile = PERCENTILE.search(overall)
    latency = MEDIAN.search(overall)
    return Benchmark(
        iterations=iterations,
        duration_ns=_time(DURATION, overall),
        frames_per_second=figures.decimal(throughput["figure"]) if throughput else None,
        median_ns=_time(MEDIAN, overall),
        mean_ns=_time(MEAN, overall),
        min_ns=_time(MINIMUM, overall),
        max_ns=_time(MAXIMUM, overall),
        percentile=int(percentile["rank"]) if percentile else None,
        percentile_ns=_time(PERCENTILE, overall),
        resolution_ns=figures.resolution_ns(latency["unit"] if latency else "ms"),
        read_ns=_time(READ, log),
        compile_ns=_time(COMPILE, log),
        import_ns=_time(IMPORT, log),
        first_ns=_time(FIRST, log),
    )


def _time(pattern: re.Pattern[str], log: str) -> int | None:
    match = pattern.search(log)
    return figures.time_ns(match["figure"], match["unit"]) if match else None
