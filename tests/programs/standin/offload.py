"""`offload.py [import|whole|queue]`: three blocking calls of a stand-in NPU, and two that overlap.

Their layers take 1, 1, 1, 1 and 4 times as long as in a plain call. It prints how many counters the
last call has. With `queue`, a queue of two requests makes all five.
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

if "queue" in sys.argv:
    queue = ov.AsyncInferQueue(compiled, 2)
    for scale in (1, 1, 1, 1, 4):
        queue.start_async(scale)
    queue.wait_all()
    sys.exit()

first = compiled.create_infer_request()
second = compiled.create_infer_request()
for _ in range(3):
    first.infer(1)
first.start_async(1)
second.start_async(4)
second.wait()
first.wait()
print(len(second.profiling_info))
