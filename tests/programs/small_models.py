"""Small real models for the programs that the tests trace."""

import os

import numpy as np
import openvino as ov

ops = getattr(ov, "opset13", None) or ov.runtime.opset13  # where it was until 2025.0

WIDTH = 128


def chain(name="net", layers=3, prefix="", rows=32):
    """`layers` matrix products called fc0, fc1, ..., each with a ReLU, and a softmax. `rows=-1` makes it dynamic."""
    random = np.random.default_rng(0)
    x = data = ops.parameter([rows, WIDTH], np.float32, name="x")
    data.output(0).get_tensor().set_names({"x"})
    for index in range(layers):
        weights = random.standard_normal((WIDTH, WIDTH), np.float32) / 8
        x = ops.relu(ops.matmul(x, weights, False, False, name=f"{prefix}fc{index}"), name=f"{prefix}relu{index}")
    return ov.Model([ops.softmax(x, 1, name=f"{prefix}softmax")], [data], name)


def batch(rows=32):
    return np.linspace(0, 1, rows * WIDTH, dtype=np.float32).reshape(rows, WIDTH)


def split(core, model, second):
    """Compile for two real devices, the operations named in `second` on the CPU plugin under another name."""
    core.register_plugin(os.path.join(os.path.dirname(ov.__file__), "libs", "libopenvino_intel_cpu_plugin.so"), "CPUB")
    for op in model.get_ops():
        op.get_rt_info()["affinity"] = "CPUB" if op.friendly_name in second or op.get_type_name() == "Result" else "CPU"
    return core.compile_model(model, "HETERO:CPU,CPUB")


def branch(rows=32):
    """An If called "choice", whose branches are chains with the prefixes "then/" and "else/"."""
    condition, x = ops.parameter([], bool, name="condition"), ops.parameter([rows, WIDTH], np.float32, name="x")
    bodies = chain(prefix="then/", rows=rows), chain(prefix="else/", layers=1, rows=rows)
    choice = ops.if_op(condition.output(0))
    choice.set_then_body(bodies[0])
    choice.set_else_body(bodies[1])
    choice.set_input(x.output(0), *(body.get_parameters()[0] for body in bodies))
    choice.friendly_name = "choice"
    return ov.Model([choice.set_output(*(body.get_results()[0] for body in bodies))], [condition, x], "branch")


def loop(trips):
    """A Loop called "repeat", whose body is a chain with the prefix "body/"."""
    x, inner = ops.parameter([32, WIDTH], np.float32, name="x"), chain(prefix="body/", layers=1)
    result = inner.get_results()[0].input_value(0)
    body = ov.Model([ops.constant(True).output(0), result], inner.get_parameters())
    repeat = ops.loop(ops.constant(trips).output(0), ops.constant(True).output(0))
    repeat.set_function(body)
    repeat.set_special_body_ports([-1, 0])
    repeat.set_merged_input(body.get_parameters()[0], x.output(0), result)
    repeat.friendly_name = "repeat"
    return ov.Model([repeat.get_iter_value(result, -1)], [x], "loop")
