"""A layer at which inferences stop until the program lets them go: a backlog without a race."""

import threading
from contextlib import contextmanager

import openvino as ov

opened = threading.Event()
opened.set()
reached = threading.Event()


class Gate(ov.Op):
    def __init__(self, inputs):
        super().__init__(self)
        self.set_arguments(inputs)
        self.constructor_validate_and_infer_types()

    def validate_and_infer_types(self):
        self.set_output_type(0, self.get_input_element_type(0), self.get_input_partial_shape(0))

    def clone_with_new_inputs(self, inputs):
        return Gate(inputs)

    def visit_attributes(self, visitor):
        return True

    def has_evaluate(self):
        return True

    def evaluate(self, outputs, inputs):
        reached.set()
        opened.wait()
        outputs[0].shape = inputs[0].shape
        inputs[0].copy_to(outputs[0])
        return True


def gated(model):
    """The model, with the gate in front of its last layer."""
    last = model.get_results()[0].input_value(0).get_node()
    gate = Gate([last.input_value(0)])
    last.input(0).replace_source_output(gate.output(0))
    return model


@contextmanager
def closed():
    reached.clear()
    opened.clear()
    try:
        yield
    finally:
        opened.set()
