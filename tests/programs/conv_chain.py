"""A chain of equal convolutions. `--slow N` widens the kernel of the Nth."""

import argparse

import numpy as np
import openvino as ov
from small_models import f32_core, ops

CHANNELS = 32

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--runs", type=int, default=100)
parser.add_argument("--depth", type=int, default=10)
parser.add_argument("--slow", type=int)
parser.add_argument("--factor", type=int, default=3, help="of the slow layer's work; odd")
parser.add_argument("--size", type=int, default=32)
parser.add_argument("--name", default="chain")
parser.add_argument("--layers", default="conv{}", help="their names; if empty, OpenVINO's choice")
parser.add_argument("--insert", type=int, help="a pooling layer after this one")
args = parser.parse_args()

random = np.random.default_rng(0)


def convolution(x, number):
    width = 3
    if number == args.slow:
        width *= args.factor
    filters = random.standard_normal((CHANNELS, CHANNELS, 3, width), np.float32)
    filters /= np.float32(CHANNELS * 3 * width) ** 0.5
    pad = [1, width // 2]
    name = args.layers.format(number) or None
    return ops.convolution(x, filters, [1, 1], pad, pad, [1, 1], name=name)


data = ops.parameter([1, CHANNELS, args.size, args.size], np.float32)
x = data
for number in range(args.depth):
    x = convolution(x, number)
    if number == args.insert:
        x = ops.avg_pool(x, [1, 1], [2, 2], [2, 2], [5, 5], True)
model = ov.Model([x], [data], args.name)

compiled = f32_core().compile_model(model, "CPU", {"INFERENCE_NUM_THREADS": 1})
image = random.random(list(data.shape), np.float32)
for _ in range(args.runs):
    compiled(image)
