"""The usual loop over a model file. Arguments: the file, the number of calls, and lengths for dynamic axes."""

import itertools
import sys

import numpy as np
import openvino as ov

path, runs, *lengths = sys.argv[1:]
compiled = ov.Core().compile_model(path, "CPU")
for length in itertools.islice(itertools.cycle(map(int, lengths or [128])), int(runs)):
    inputs = []
    for port in compiled.inputs:
        sizes = [len(size) if size.is_static else length if axis else 1 for axis, size in enumerate(port.partial_shape)]
        inputs.append(np.ones(sizes, port.element_type.to_dtype()))
    compiled(inputs)
