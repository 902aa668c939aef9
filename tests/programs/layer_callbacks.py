"""`layer_callbacks.py DEVICE`: two synchronous and two asynchronous inferences.

Prints what on_layer was told.
"""

import json
import sys

from small_models import batch, chain, f32_core

import itttrace

seen = []
after_each = []
itttrace.on_layer(lambda *layer: seen.append(layer))


@itttrace.on_layer
def broken(name, type, start_ns, duration_ns):
    raise ValueError("my mistake")


compiled = f32_core().compile_model(chain(rows=512), sys.argv[1])
request = compiled.create_infer_request()
for _ in range(2):
    request.infer(batch(512))
    after_each.append(len(seen))
    request.start_async(batch(512))
    request.wait()
    after_each.append(len(seen))
print(json.dumps({"seen": seen, "after_each": after_each}))
