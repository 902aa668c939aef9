"""A chain of equal convolutions. `--slow N` widens the kernel of the Nth, by default to three times the work."""

import argparse

import numpy as np
import openvino as ov
import openvino.opset13 as op

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--runs", type=int, default=100)
parser.add_argument("--depth", type=int, default=10)
parser.add_argument("--slow", type=int)
parser.add_argument("--factor", type=int, default=3, help="odd")
parser.add_argument("--size", type=int, default=32)
parser.add_argument("--name", default="chain")
parser.add_argument("--layers", default="conv{}", help="a pattern for their names; empty leaves that to OpenVINO")
parser.add_argument("--insert", type=int, help="a pooling layer after this one")
args = parser.parse_args()

random = np.random.default_rng(0)
x = data = op.parameter([1, 32, args.size, args.size], np.float32)
for number in range(args.depth):
    width = 3 * (args.factor if number == args.slow else 1)
    filters = random.standard_normal((32, 32, 3, width), np.float32) / np.float32(96 * width) ** 0.5
    pad = [1, width // 2]
    x = op.convolution(x, filters, [1, 1], pad, pad, [1, 1], name=args.layers.format(number) or None)
    if number == args.insert:
        x = op.avg_pool(x, [1, 1], [2, 2], [2, 2], [5, 5], True)
compiled = ov.Core().compile_model(ov.Model([x], [data], args.name), "CPU", {"INFERENCE_NUM_THREADS": 1})
image = random.random(list(data.shape), np.float32)
for _ in range(args.runs):
    compiled(image)
