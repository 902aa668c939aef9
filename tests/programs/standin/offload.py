"""`offload.py DEVICE`: three synchronous and two asynchronous calls of the stand-in here."""

import sys

import openvino as ov

compiled = ov.Core().compile_model(ov.Model(), sys.argv[1])
request = compiled.create_infer_request()
for _ in range(3):
    request.infer()
for _ in range(2):
    request.start_async()
    request.wait()
print(compiled.counting)
