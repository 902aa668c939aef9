"""The timeline plot of a large result, beyond its time on a tiny one, against loading that result and `layers`."""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from bench_report import LAYERS, record

from itttrace import sources
from itttrace.analysis.layers import layers
from itttrace.analysis.notices import notices
from itttrace.render import plots


def fastest(work: Callable[[], object]) -> float:
    times = []
    for _ in range(4):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def plot(result: Path) -> None:
    """All that `itttrace plot` does."""
    trace = sources.read(result)
    plots.write("timeline", trace, result.with_suffix(".png"))
    notices(trace)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=5_000_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        tiny, large = (record(Path(folder), inferences) for inferences in (3, args.spans // LAYERS))
        fixed, whole = fastest(lambda: plot(tiny)), fastest(lambda: plot(large))
        floor = fastest(lambda: layers(sources.read(large)))
        print(f"{sources.read(large).run.span_count:,} spans: load and layers {floor:.2f} s")
    print(
        f"timeline {whole:.2f} s, of a tiny result {fixed:.2f} s: {(whole - fixed) / floor:.2f}× (target: at most 3×)"
    )


if __name__ == "__main__":
    main()
