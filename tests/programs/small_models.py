"""Small real models for the programs that the tests trace, and the Core that runs them."""

from pathlib import Path

import numpy as np
import openvino as ov

ops = getattr(ov, "opset13", None) or ov.runtime.opset13  # where it was until 2025.0

WIDTH = 128
F32 = {"INFERENCE_PRECISION_HINT": "f32"}


def f32_core():
    """A Core that gives a model the same layers and bytes on every CPU.

    A CPU with bf16 takes that by default, and adds Reorders that are named after their
    neighbours, such as "x_f32_bf16_fc0".
    """
    core = ov.Core()
    core.set_property("CPU", F32)
    return core


def chain(name="net", layers=3, prefix="", rows=32):
    """Matrix products called fc0, fc1, ..., each with a ReLU, and then a softmax.

    `rows=-1` makes it dynamic.
    """
    random = np.random.default_rng(0)
    data = ops.parameter([rows, WIDTH], np.float32, name="x")
    data.output(0).get_tensor().set_names({"x"})
    x = data
    for index in range(layers):
        weights = random.standard_normal((WIDTH, WIDTH), np.float32) / 8
        x = ops.matmul(x, weights, False, False, name=f"{prefix}fc{index}")
        x = ops.relu(x, name=f"{prefix}relu{index}")
    scores = ops.softmax(x, 1, name=f"{prefix}softmax")
    return ov.Model([scores], [data], name)


def batch(rows=32):
    return np.linspace(0, 1, rows * WIDTH, dtype=np.float32).reshape(rows, WIDTH)


def split(core, model, second):
    """Compile for two real devices. The second, CPUB, is the CPU plugin under another name.

    It gets the operations whose names are in `second`.
    """
    plugin = next(Path(ov.__file__).parent.glob("libs/*openvino_intel_cpu_plugin*"))
    core.register_plugin(str(plugin), "CPUB")
    core.set_property("CPUB", F32)
    for op in model.get_ops():
        op.get_rt_info()["affinity"] = "CPUB" if op.friendly_name in second else "CPU"
    return core.compile_model(model, "HETERO:CPU,CPUB")


def branch(rows=32):
    """An If called "choice", whose branches are chains with the prefixes "then/" and "else/"."""
    condition = ops.parameter([], bool, name="condition")
    x = ops.parameter([rows, WIDTH], np.float32, name="x")
    then_body = chain(prefix="then/", rows=rows)
    else_body = chain(prefix="else/", layers=1, rows=rows)

    choice = ops.if_op(condition.output(0))
    choice.friendly_name = "choice"
    choice.set_then_body(then_body)
    choice.set_else_body(else_body)
    choice.set_input(x.output(0), then_body.get_parameters()[0], else_body.get_parameters()[0])
    chosen = choice.set_output(then_body.get_results()[0], else_body.get_results()[0])
    return ov.Model([chosen], [condition, x], "branch")


def loop(trips):
    """A Loop called "repeat", whose body is a chain with the prefix "body/"."""
    x = ops.parameter([32, WIDTH], np.float32, name="x")
    inner = chain(prefix="body/", layers=1)
    result = inner.get_results()[0].input_value(0)
    body = ov.Model([ops.constant(True).output(0), result], inner.get_parameters())

    repeat = ops.loop(ops.constant(trips).output(0), ops.constant(True).output(0))
    repeat.friendly_name = "repeat"
    repeat.set_function(body)
    repeat.set_special_body_ports([-1, 0])  # no counter; the first result says whether to go on
    repeat.set_merged_input(body.get_parameters()[0], x.output(0), result)
    return ov.Model([repeat.get_iter_value(result, -1)], [x], "loop")
