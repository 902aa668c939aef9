"""This machine's ceilings for the roofline: measured once on request, and copied into each result made here."""

from __future__ import annotations

import json
import os
import time

from itttrace.errors import Error
from itttrace.launch.manifest import machine

TYPE_CHECKING = False  # `stored` runs in every `itttrace run`, so this module imports little
if TYPE_CHECKING:
    from typing import Any

SECONDS = 0.5  # for each measurement
SIDES = (512, 1024, 2048, 4096)  # of the matrices that are multiplied: more cores need larger ones
LONG_NS = 10e6  # a product that takes this long is large enough
STREAMED_BYTES = 1 << 29  # beyond the caches of all but the largest servers


def stored() -> dict[str, float]:
    """Empty unless `calibrate` has run with this CPU and this many of its cores."""
    try:
        with open(_path(), encoding="utf-8") as file:
            kept = json.load(file)
        ceilings = {str(name): float(value) for name, value in kept["ceilings"].items()}
        return ceilings if kept["machine"] == _identity() and all(0 < v < 1e12 for v in ceilings.values()) else {}
    except (OSError, ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
        return {}


def calibrate() -> dict[str, float]:
    """The best rates that OpenVINO's CPU plugin reaches here, for each precision that the CPU has, and from memory."""
    try:
        ceilings = _measure()
    except (RuntimeError, MemoryError) as error:
        said = " ".join(str(error).split())[-200:] or "out of memory"
        raise Error(f"OpenVINO could not measure the ceilings: {said}") from None
    path = _path()
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(f"{path}.{os.getpid()}", "w", encoding="utf-8") as file:
            json.dump({"machine": _identity(), "ceilings": ceilings}, file, indent=2)
        os.replace(file.name, path)
    except OSError as error:
        raise Error(f"cannot keep the ceilings in {path}: {error.strerror}; set XDG_CACHE_HOME") from None
    return ceilings


def _measure() -> dict[str, float]:
    import numpy as np
    import psutil

    from itttrace.graph import model_files

    ov, core, random = model_files.openvino(), model_files.core(), np.random.default_rng(0)
    ops = ov.opset13

    def fastest_ns(data: Any, product: Any, precision: str) -> int:
        model = ov.Model([product], [data])
        request = core.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": precision}).create_infer_request()
        inputs = request.get_input_tensor().data
        inputs[:] = random.random(inputs.shape) * 4
        times: list[int] = []
        while len(times) < 4 or sum(times[1:]) < SECONDS * 1e9:  # the first call also prepares the weights
            start = time.perf_counter_ns()
            request.infer(share_outputs=True)
            times.append(time.perf_counter_ns() - start)
        return min(times)

    def quantized(x: Any, low: float, high: float, levels: int) -> Any:
        return ops.fake_quantize(x, *(np.array([edge], np.float32) for edge in (low, high, low, high)), levels)

    ceilings: dict[str, float] = {}
    abilities = core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    for precision, ability in (("f32", "FP32"), ("bf16", "BF16"), ("f16", "FP16"), ("i8", "INT8")):
        name = f"{precision}_gflops_per_s"
        for side in SIDES if ability in abilities else ():
            x = data = ops.parameter([side, side], np.uint8 if precision == "i8" else np.float32)
            weights = ops.constant(random.random((side, side), np.float32) - 0.5)
            if precision == "i8":  # OpenVINO folds all this into one integer product
                x, weights = quantized(ops.convert(x, np.float32), 0, 255, 256), quantized(weights, -0.5, 0.5, 255)
            time_ns = fastest_ns(data, ops.matmul(x, weights, False, True), "f32" if precision == "i8" else precision)
            ceilings[name] = max(2 * side**3 / time_ns, ceilings.get(name, 0))
            if time_ns > LONG_NS:
                break

    # A vector times a matrix reads each weight once, as a language model does for each token.
    data = ops.parameter([1, 4096], np.float32)
    matrix = np.full((min(STREAMED_BYTES, psutil.virtual_memory().available // 8) >> 14, 4096), 0.3, np.float32)
    product = ops.matmul(data, ops.constant(matrix, shared_memory=True), False, True)
    ceilings["memory_gbytes_per_s"] = matrix.nbytes / fastest_ns(data, product, "f32")
    return {name: round(value, 2) for name, value in ceilings.items()}


def _identity() -> list[str]:
    here = machine()
    return [here["cpu"], here["cores"]]


def _path() -> str:
    cache = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/.cache")
    return os.path.join(cache, "itttrace", "calibration.json")
