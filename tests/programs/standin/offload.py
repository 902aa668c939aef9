"""`offload.py DEVICE`: three synchronous and two asynchronous calls of the stand-in here."""

import sys
from types import SimpleNamespace

import openvino as ov

model = SimpleNamespace(
    get_name=lambda: "Model0",
    get_friendly_name=lambda: "net",
    get_ordered_ops=list,
)
compiled = ov.Core().compile_model(model, sys.argv[1])
request = compiled.create_infer_request()
for _ in range(3):
    request.infer()
for _ in range(2):
    request.start_async()
    request.wait()
print(compiled.counting)
