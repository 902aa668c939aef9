"""`endings.py HOW`: five inferences, and then an end of that kind inside the task "last"."""

import faulthandler
import os
import signal
import sys
import time

import ittapi.native as itt
import openvino as ov
from small_models import batch, chain, f32_core

HUNG_SECONDS = 600

how = sys.argv[1]
compiled = f32_core().compile_model(chain(), "CPU")
for _ in range(5):
    compiled(batch())
itt.task_begin(itt.Domain("mine"), itt.StringHandle("last"))

if how == "exception":
    compiled(batch(7))
elif how == "_exit":
    os._exit(3)
elif how == "segfault":
    faulthandler._sigsegv()  # on Windows, ctypes would catch a true one
elif how == "killed":  # on Windows, by TerminateProcess
    os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
elif how == "in_flight":
    slow = f32_core().compile_model(chain("slow", layers=40, rows=512), "CPU")
    queue = ov.AsyncInferQueue(slow, 4)
    for _ in range(4):
        queue.start_async(batch(512))
elif how == "wait":
    print("ready", flush=True)
    time.sleep(HUNG_SECONDS)
else:
    os.kill(os.getpid(), getattr(signal, how))
    time.sleep(HUNG_SECONDS)
