"""The HTML report of a large result, beyond its time on a tiny one, against loading that result and `layers`."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from itttrace import sources
from itttrace.analysis.layers import layers
from itttrace.render import html

LAYERS = 150
PROGRAM = f"""
import sys
import numpy as np, openvino as ov, openvino.opset13 as ops
x = data = ops.parameter([1, 16], np.float32)
for number in range({LAYERS}):
    x = ops.matmul(x, np.random.rand(16, 16).astype(np.float32) / 8, False, False, name=f"fc{{number}}")
request = ov.compile_model(ov.Model([x], [data], "tiny"), "CPU", {{"INFERENCE_NUM_THREADS": 1}}).create_infer_request()
for _ in range(int(sys.argv[1])):
    request.infer()
"""


def record(folder: Path, inferences: int) -> Path:
    script, result = folder / "tiny.py", folder / str(inferences)
    script.write_text(PROGRAM)
    subprocess.run([sys.executable, "-m", "itttrace", "run", "-q", "-o", result, script, str(inferences)], check=True)
    return result


def best_time(work, result: Path, repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work(sources.read(result))
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=5_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        tiny, large = (record(Path(folder), inferences) for inferences in (10, args.spans // LAYERS))
        base = best_time(layers, large, args.repeats)
        small, whole = (best_time(html.page, result, args.repeats) for result in (tiny, large))
        trace = sources.read(large)
        print(f"{trace.run.span_count:,} spans, a report of {len(html.page(trace).encode()) / 1e6:.1f} MB")
    print(f"load and layers {base:.3f} s; report {whole:.3f} s, and {small:.3f} s on a tiny result")
    print(f"ratio {(whole - small) / base:.2f} (target: at most 3)")


if __name__ == "__main__":
    main()
