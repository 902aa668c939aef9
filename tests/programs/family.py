"""`family.py METHOD [PYTHON]`: two children of three inferences each, started inside a task; then two in the parent."""

import multiprocessing
import subprocess
import sys

import ittapi
import openvino as ov
from small_models import batch, chain


def work(name, calls):
    compiled = ov.Core().compile_model(chain(name), "CPU")
    for _ in range(calls):
        compiled(batch())


if __name__ == "__main__":
    with ittapi.task("parent", domain="mine"):
        for _ in range(2):
            if sys.argv[1] == "subprocess":
                subprocess.run([*(sys.argv[2:] or [sys.executable]), "calls.py", "plain", "3"], check=True)
            else:
                child = multiprocessing.get_context(sys.argv[1]).Process(target=work, args=("net", 3))
                child.start()
                child.join()
                assert child.exitcode == 0
    work("parent", 2)
