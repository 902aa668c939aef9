"""`offload.py [import|whole]`: three blocking calls of the stand-in NPU, and two that overlap.

Their layers take 1, 1, 1, 1 and 4 times as long as in a plain call. It prints how many counters the
last call has.
"""

import sys

import openvino as ov

core = ov.Core()
if "import" in sys.argv:
    compiled = core.import_model(b"a blob without profiling", "NPU")
elif "whole" in sys.argv:
    compiled = core.compile_model(ov.Model(), "NPU", {"NPU_PROFILING_TYPE": "INFER"})
else:
    compiled = core.compile_model(ov.Model(), "NPU")

first = compiled.create_infer_request()
second = compiled.create_infer_request()
for _ in range(3):
    first.infer(1)
first.start_async(1)
second.start_async(4)
second.wait()
first.wait()
print(len(second.profiling_info))
