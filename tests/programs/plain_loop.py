"""The usual loop over a model file."""

import argparse
import itertools

import numpy as np
import openvino as ov
from small_models import f32_core


def input_shape(port, length):
    """Of the dynamic axes, the first is the batch, and the others get `length`."""
    shape = []
    for axis, size in enumerate(port.partial_shape):
        if size.is_static:
            shape.append(size.get_length())
        elif axis == 0:
            shape.append(1)
        else:
            shape.append(length)
    return shape


def ones(port, length):
    return np.ones(input_shape(port, length), port.element_type.to_dtype())


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("path")
parser.add_argument("runs", type=int)
parser.add_argument("lengths", type=int, nargs="*", default=[128], help="taken in turn")
parser.add_argument("--f32", action="store_true", help="in place of the CPU's default precision")
args = parser.parse_args()

core = f32_core() if args.f32 else ov.Core()
compiled = core.compile_model(args.path, "CPU")
for length in itertools.islice(itertools.cycle(args.lengths), args.runs):
    compiled([ones(port, length) for port in compiled.inputs])
