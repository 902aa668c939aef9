"""Models for the GPU of tests/rigs/. Each kernel takes it seconds to compile, so they are few."""

import os

import numpy as np
import openvino as ov
import openvino.opset13 as ops

WIDTH = 16


def set_kernel_time(microseconds):
    """For every kernel from now on, which then computes nothing. No inference may be running."""
    os.environ["FIXED_US"] = str(microseconds)


def dense(name="net", rows=1):
    """The layers fc, with its ReLU, and softmax: a kernel each. `rows=-1` makes it dynamic."""
    x = ops.parameter([rows, WIDTH], np.float32, name="x")
    x.set_layout(ov.Layout("NC"))
    weights = np.eye(WIDTH, dtype=np.float32) + 0.5
    hidden = ops.relu(ops.matmul(x, weights, False, False, name="fc"), name="relu")
    return ov.Model([ops.softmax(hidden, 1, name="softmax")], [x], name)


def convolution():
    """conv1, which the plugin gives a reorder of its input under the same name, and softmax."""
    x = ops.parameter([1, WIDTH, 8, 8], np.float32, name="x")
    weights = np.ones((WIDTH, WIDTH, 3, 3), np.float32)
    features = ops.convolution(x, weights, [1, 1], [1, 1], [1, 1], [1, 1], name="conv1")
    return ov.Model([ops.softmax(features, 1, name="softmax")], [x], "net")


def detector():
    """The layer softmax, and then nms, which the plugin runs on the host."""
    boxes = ops.parameter([1, WIDTH, 4], np.float32, name="boxes")
    logits = ops.parameter([1, 1, WIDTH], np.float32, name="logits")
    scores = ops.softmax(logits, 2, name="softmax")
    limits = [ops.constant(np.int64(4)), ops.constant(np.float32(0.5)), ops.constant(np.float32(0))]
    kept = ops.non_max_suppression(boxes, scores, *limits, name="nms")
    return ov.Model([kept.output(0)], [boxes, logits], "net")


def with_softmax_on_cpu(model):
    """For HETERO:GPU,CPU."""
    for op in model.get_ops():
        is_last = op.friendly_name == "softmax" or op.get_type_name() == "Result"
        op.get_rt_info()["affinity"] = "CPU" if is_last else "GPU"
    return model
