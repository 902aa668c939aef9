"""`family.py METHOD [PYTHON]`: two children, started inside a task, and then the parent.

Each child makes three inferences, and the parent two.
"""

import multiprocessing
import subprocess
import sys

import ittapi
from small_models import batch, chain, f32_core


def work(name, calls):
    compiled = f32_core().compile_model(chain(name), "CPU")
    for _ in range(calls):
        compiled(batch())


def run_child(method, python=sys.executable):
    if method == "subprocess":
        subprocess.run([python, "calls.py", "plain", "3"], check=True)
        return
    child = multiprocessing.get_context(method).Process(target=work, args=("net", 3))
    child.start()
    child.join()
    assert child.exitcode == 0


if __name__ == "__main__":
    with ittapi.task("parent", domain="mine"):
        for _ in range(2):
            run_child(*sys.argv[1:])
    work("parent", 2)
