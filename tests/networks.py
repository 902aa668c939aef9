"""Small models built for the tests of cost, and ways to count them without the command line."""

import numpy as np
import openvino as ov
import openvino.opset13 as op

from itttrace.result import Result
from itttrace.sources import model_file

random = np.random.default_rng(0)


def weights(*shape, dtype=np.float32):
    return op.constant(random.uniform(0.5, 1.5, shape).astype(dtype))


def data(*shape, name="x", dtype=np.float32):
    return op.parameter(list(shape), dtype, name=name)


def conv(x, filters, stride=1, name=None):
    return op.convolution(x, filters, [stride] * 2, [1, 1], [1, 1], [1, 1], name=name)


def quantize(x, levels=256):
    low, high = np.float32(-2), np.float32(2)
    return op.fake_quantize(x, low, high, low, high, levels)


def network(*outputs, name="net"):
    parameters, pending = {}, list(outputs)
    while pending:
        node = pending.pop()
        pending += [source.get_node() for source in node.input_values()]
        if node.get_type_name() == "Parameter":
            parameters[node.get_friendly_name()] = node
    return ov.Model([port for node in outputs for port in node.outputs()], list(parameters.values()), name)


def saved(directory, *outputs, name="net", half=False):
    path = directory / f"{name}.xml"
    ov.save_model(network(*outputs, name=name), path, compress_to_fp16=half)
    return path


def table(path, name="ops", shape=None, device=None, **options):
    return Result(model_file.read(path, shape, device)).table(name, **options)


def totals(path, shape=None, **options):
    return table(path, "totals", shape, **options).iloc[0]


def control_flow(batch=-1):
    """An If with one 8x8 product in one branch and two in the other, then a Loop with an 8x3 one for each of 5 rows."""

    def branch(products):
        y = x = data(batch, 5, 8)
        for _ in range(products):
            y = op.matmul(y, weights(8, 8), False, False)
        result = op.result(y)
        return x, result, ov.Model([result], [x])

    x, flag = data(batch, 5, 8), data(name="flag", dtype=bool)
    short, long = branch(1), branch(2)
    choice = op.if_op(flag.output(0))
    choice.set_friendly_name("choice")
    choice.set_then_body(short[2])
    choice.set_else_body(long[2])
    choice.set_input(x.output(0), short[0], long[0])
    chosen = choice.set_output(short[1], long[1])

    row = data(batch, 1, 8)
    results = [op.result(op.matmul(row, weights(8, 3), False, False)), op.result(op.constant(True))]
    loop = op.loop(op.constant(5, np.int64).output(0), op.constant(True).output(0))
    loop.set_friendly_name("loop")
    loop.set_function(ov.Model(results, [row]))
    loop.set_special_body_ports([-1, 1])
    loop.set_sliced_input(row, chosen, 0, 1, 1, -1, 1)
    rows = loop.get_concatenated_slices(results[0].output(0), 0, 1, 1, -1, 1)
    loop.validate_and_infer_types()
    return ov.Model([rows], [x, flag], "control flow")
