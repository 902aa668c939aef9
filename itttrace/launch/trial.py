"""The program that `itttrace doctor` traces: it describes its Python's OpenVINO as JSON, and runs a tiny model."""

from __future__ import annotations

import importlib.util
import json
import os

LAYERS = ("trial_product", "trial_softmax")


def main() -> None:
    os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
    found: dict[str, object] = {"ittapi": importlib.util.find_spec("ittapi") is not None}
    try:
        import numpy as np
        import openvino as ov

        found["openvino"] = ov.__version__.partition("-")[0]
        core = ov.Core()
        found["devices"] = {
            name: core.get_property(name, "FULL_DEVICE_NAME").strip() for name in core.available_devices
        }
        ops = importlib.import_module("openvino.opset13" if hasattr(ov, "opset13") else "openvino.runtime.opset13")
        data = ops.parameter([1, 16], np.float32)
        product = ops.matmul(data, np.eye(16, dtype=np.float32), False, False, name=LAYERS[0])
        compiled = core.compile_model(ov.Model([ops.softmax(product, 1, name=LAYERS[1])], [data]), "CPU")
        for _ in range(3):
            compiled(np.ones((1, 16), np.float32))
    except Exception as error:  # whatever is broken is the finding
        found["error"] = " ".join(str(error).split())[:300]
    print(json.dumps(found))


if __name__ == "__main__":
    main()
