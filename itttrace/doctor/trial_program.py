"""The program that `itttrace doctor` traces: it runs a tiny model, and prints what it found.

Its text is run by the Python under test, which need not have itttrace.
"""

from __future__ import annotations

import importlib.util
import json
import os

PRODUCT = "trial_product"
SOFTMAX = "trial_softmax"
LAYERS = {PRODUCT, SOFTMAX}
INFERENCES = 3
LONGEST_ERROR = 300  # characters


def try_openvino(found: dict[str, object]) -> None:
    """Adds to `found` as it goes, so that a failure loses nothing."""
    import numpy as np
    import openvino as ov

    found["openvino"] = ov.__version__.partition("-")[0]
    core = ov.Core()
    found["devices"] = {
        device: core.get_property(device, "FULL_DEVICE_NAME").strip()
        for device in core.available_devices
    }

    package = "openvino" if hasattr(ov, "opset13") else "openvino.runtime"  # until 2025.0
    ops = importlib.import_module(f"{package}.opset13")
    data = ops.parameter([1, 16], np.float32)
    product = ops.matmul(data, np.eye(16, dtype=np.float32), False, False, name=PRODUCT)
    scores = ops.softmax(product, 1, name=SOFTMAX)
    compiled = core.compile_model(ov.Model([scores], [data]), "CPU")
    for _ in range(INFERENCES):
        compiled(np.ones((1, 16), np.float32))


def main() -> None:
    os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
    found: dict[str, object] = {"ittapi": importlib.util.find_spec("ittapi") is not None}
    try:
        try_openvino(found)
    except Exception as error:  # whatever is broken is the finding
        found["error"] = " ".join(str(error).split())[:LONGEST_ERROR]
    print(json.dumps(found))


if __name__ == "__main__":
    main()
