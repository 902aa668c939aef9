"""What `itttrace run` costs once.

That is the delay before a script's first line, and the probe's work after a compilation.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

import itttrace

COMMAND = [str(Path(sys.executable).with_name("itttrace")), "run", "-q"]
SMOLLM2 = Path(__file__).resolve().parents[2] / ".cache" / "smollm2" / "openvino_model.xml"
COMPILE = """
import os
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
import numpy, openvino
core = openvino.Core()
path = {path!r}
model = core.compile_model({source}, "CPU")
one = numpy.ones((1, 1), "int64")
beams = numpy.zeros(1, "int32")
model(dict(input_ids=one, attention_mask=one, position_ids=one, beam_idx=beams))
"""


class Compilation(NamedTuple):
    time_ms: float
    # Our own work, as shares of that time. A dynamic model's runtime graph is saved afterwards:
    # after its first inference.
    at_once: float
    afterwards: float


def delay(folder: Path, runs: int) -> None:
    (folder / "first.py").write_text("import time; print(time.monotonic())")
    bare = []
    traced = []
    for run in range(runs):
        start = time.monotonic()
        subprocess.run([sys.executable, "-c", "pass"], check=True)
        bare.append(time.monotonic() - start)
        command = [*COMMAND, "-o", f"delay{run}", "first.py"]
        start = time.monotonic()
        first_line = float(subprocess.check_output(command, cwd=folder))
        traced.append(first_line - start)
    traced_ms = median(traced) * 1e3
    bare_ms = median(bare) * 1e3
    print(
        f"first line after {traced_ms:.1f} ms; "
        f"python -c pass takes {bare_ms:.1f} ms: {traced_ms / bare_ms:.2f}×"
    )


def compile_once(folder: Path) -> Compilation:
    directory = tempfile.mkdtemp(dir=folder)
    subprocess.run([*COMMAND, "-o", directory, "compile.py"], cwd=folder, check=True)
    result = itttrace.load(directory)
    compile_ns = result.table("budget").set_index("part")["total_ns"]["compile"]
    own = result.table("spans").query("domain == 'itttrace' and name == 'own' and depth == 0")
    later = own["start_ns"] > result.table("inferences")["start_ns"][0]
    shares = own["duration_ns"] / compile_ns
    return Compilation(compile_ns / 1e6, shares[~later].sum(), shares[later].sum())


def compilation(folder: Path, source: str, runs: int) -> None:
    (folder / "compile.py").write_text(COMPILE.format(path=str(SMOLLM2), source=source))
    tries = [compile_once(folder) for _ in range(runs)]
    time_ms = median(one.time_ms for one in tries)
    at_once = median(one.at_once for one in tries)
    afterwards = median(one.afterwards for one in tries)
    print(
        f"compile_model({source}): {time_ms:.0f} ms; "
        f"own work {at_once:.1%}, and {afterwards:.1%} after the first call"
    )


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        delay(Path(scratch), runs=40)
        for source in ("path", "core.read_model(path)"):
            compilation(Path(scratch), source, runs=9)


if __name__ == "__main__":
    main()
