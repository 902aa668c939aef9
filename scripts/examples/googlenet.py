"""An ordinary OpenVINO script, which knows nothing of itttrace.

It runs GoogLeNet with random weights, or a model file.
"""

from __future__ import annotations

import argparse
import os

os.environ.setdefault("OPENVINO_TELEMETRY_OPTOUT", "1")

import numpy as np
import openvino as ov

ops = getattr(ov, "opset13", None) or ov.runtime.opset13  # where it was until 2025.0

# Output channels of the branches: 1x1, 3x3 reduce, 3x3, 5x5 reduce, 5x5, pool projection.
INCEPTION = {
    3: {"a": (64, 96, 128, 16, 32, 32), "b": (128, 128, 192, 32, 96, 64)},
    4: {
        "a": (192, 96, 208, 16, 48, 64),
        "b": (160, 112, 224, 24, 64, 64),
        "c": (128, 128, 256, 24, 64, 64),
        "d": (112, 144, 288, 32, 64, 64),
        "e": (256, 160, 320, 32, 128, 128),
    },
    5: {"a": (256, 160, 320, 32, 128, 128), "b": (384, 192, 384, 48, 128, 128)},
}

random = np.random.default_rng(0)


def weights(*shape: int) -> np.ndarray:
    scale = np.float32(np.prod(shape[1:]) ** -0.5)
    return random.standard_normal(shape, np.float32) * scale


def conv(x: ov.Node, name: str, channels: int, kernel: int, stride: int = 1) -> ov.Node:
    pad = [kernel // 2] * 2
    filters = weights(channels, x.shape[1], kernel, kernel)
    x = ops.convolution(x, filters, [stride] * 2, pad, pad, [1, 1], name=name)
    x = ops.add(x, weights(1, channels, 1, 1), name=f"{name}/bias")
    return ops.relu(x, name=f"{name}/relu")


def pool(x: ov.Node, name: str, stride: int) -> ov.Output:
    pad = [1, 1] if stride == 1 else [0, 0]
    return ops.max_pool(x, [stride] * 2, [1, 1], pad, pad, [3, 3], "ceil", name=name).output(0)


def norm(x: ov.Node, name: str) -> ov.Node:
    return ops.lrn(x, np.array([1]), 1e-4, 0.75, 1.0, 5, name=name)


def inception(x: ov.Node, name: str, channels: tuple[int, ...]) -> ov.Node:
    one, reduce3, three, reduce5, five, projection = channels
    branches = [
        conv(x, f"{name}/1x1", one, 1),
        conv(conv(x, f"{name}/3x3_reduce", reduce3, 1), f"{name}/3x3", three, 3),
        conv(conv(x, f"{name}/5x5_reduce", reduce5, 1), f"{name}/5x5", five, 5),
        conv(pool(x, f"{name}/pool", 1), f"{name}/pool_proj", projection, 1),
    ]
    return ops.concat(branches, 1, name=f"{name}/output")


def googlenet() -> ov.Model:
    data = ops.parameter([1, 3, 224, 224], np.float32, name="data")
    x = conv(data, "conv1/7x7_s2", 64, 7, stride=2)
    x = pool(x, "pool1/3x3_s2", 2)
    x = norm(x, "pool1/norm1")
    x = conv(x, "conv2/3x3_reduce", 64, 1)
    x = conv(x, "conv2/3x3", 192, 3)
    x = norm(x, "conv2/norm2")
    for stage, modules in INCEPTION.items():
        x = pool(x, f"pool{stage - 1}/3x3_s2", 2)
        for letter, channels in modules.items():
            x = inception(x, f"inception_{stage}{letter}", channels)
    x = ops.avg_pool(x, [1, 1], [0, 0], [0, 0], [7, 7], True, name="pool5/7x7_s1")
    x = ops.reshape(x, np.array([1, 1024]), False, name="flatten")
    x = ops.matmul(x, weights(1000, 1024), False, True, name="loss3/classifier")
    x = ops.add(x, weights(1, 1000), name="loss3/classifier/bias")
    return ov.Model([ops.softmax(x, 1, name="prob")], [data], "googlenet")


def random_input(port: ov.ConstOutput) -> np.ndarray:
    return random.random(list(port.shape)).astype(port.element_type.to_dtype())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", help="a model file with static input shapes")
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--device", default="CPU")
    args = parser.parse_args()

    core = ov.Core()
    model = core.read_model(args.model) if args.model else googlenet()
    compiled = core.compile_model(model, args.device)
    inputs = [random_input(port) for port in compiled.inputs]
    for _ in range(args.runs):
        scores = compiled(inputs)[0]
    print(f"{args.runs} inferences, top class {scores.argmax()}")


if __name__ == "__main__":
    main()
