"""Small models for the tests of cost, and ways to count them without the command line."""

from typing import NamedTuple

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
    low = np.float32(-2)
    high = np.float32(2)
    return op.fake_quantize(x, low, high, low, high, levels)


def network(*outputs, name="net"):
    parameters = {}
    pending = list(outputs)
    while pending:
        node = pending.pop()
        pending += [source.get_node() for source in node.input_values()]
        if node.get_type_name() == "Parameter":
            parameters[node.get_friendly_name()] = node
    ports = [port for node in outputs for port in node.outputs()]
    return ov.Model(ports, list(parameters.values()), name)


def saved(directory, *outputs, name="net", half=False):
    path = directory / f"{name}.xml"
    ov.save_model(network(*outputs, name=name), path, compress_to_fp16=half)
    return path


def table(path, name="ops", shape=None, device=None, **options):
    return Result(model_file.read(path, shape, device)).table(name, **options)


def totals(path, shape=None, **options):
    return table(path, "totals", shape, **options).iloc[0]


def control_flow(batch=-1):
    """An If with one 8x8 product or two, then a Loop with an 8x3 product for each of 5 rows."""
    x = data(batch, 5, 8)
    flag = data(name="flag", dtype=bool)
    chosen = _choice(flag, x, _branch(batch, products=1), _branch(batch, products=2))
    return ov.Model([_loop_over_rows(chosen, batch)], [x, flag], "control flow")


class _Branch(NamedTuple):
    parameter: ov.Node
    result: ov.Node
    model: ov.Model


def _branch(batch, products):
    x = data(batch, 5, 8)
    y = x
    for _ in range(products):
        y = op.matmul(y, weights(8, 8), False, False)
    result = op.result(y)
    return _Branch(x, result, ov.Model([result], [x]))


def _choice(flag, x, then, otherwise):
    choice = op.if_op(flag.output(0))
    choice.set_friendly_name("choice")
    choice.set_then_body(then.model)
    choice.set_else_body(otherwise.model)
    choice.set_input(x.output(0), then.parameter, otherwise.parameter)
    return choice.set_output(then.result, otherwise.result)


def _loop_over_rows(rows, batch):
    row = data(batch, 1, 8)
    product = op.result(op.matmul(row, weights(8, 3), False, False))
    go_on = op.result(op.constant(True))
    loop = op.loop(op.constant(5, np.int64).output(0), op.constant(True).output(0))
    loop.set_friendly_name("loop")
    loop.set_function(ov.Model([product, go_on], [row]))
    loop.set_special_body_ports([-1, 1])  # no counter; the second result is the condition
    each_row = (0, 1, 1, -1, 1)  # start, stride, part size, end and axis
    loop.set_sliced_input(row, rows, *each_row)
    products = loop.get_concatenated_slices(product.output(0), *each_row)
    loop.validate_and_infer_types()
    return products
