"""`endings.py HOW`: five inferences, and then an end of that kind inside the task "last"."""

import ctypes
import os
import signal
import sys
import time

import ittapi.native as itt
import openvino as ov
from small_models import batch, chain

how = sys.argv[1]
compiled = ov.Core().compile_model(chain(), "CPU")
for _ in range(5):
    compiled(batch())
itt.task_begin(itt.Domain("mine"), itt.StringHandle("last"))
if how == "exception":
    compiled(batch(7))
elif how == "_exit":
    os._exit(3)
elif how == "segfault":
    ctypes.string_at(0)
elif how == "in_flight":
    queue = ov.AsyncInferQueue(ov.Core().compile_model(chain("slow", layers=40, rows=512), "CPU"), 4)
    for _ in range(4):
        queue.start_async(batch(512))
elif how == "count_signals":
    received = []
    signal.signal(signal.SIGINT, lambda *_: received.append(1))
    print("ready", flush=True)
    deadline = time.monotonic() + 20
    while not received and time.monotonic() < deadline:
        time.sleep(0.01)
    time.sleep(0.5)
    sys.exit(len(received))
elif how == "wait":
    print("ready", os.getpid(), flush=True)
    time.sleep(60)
else:
    os.kill(os.getpid(), getattr(signal, how))
    time.sleep(60)
