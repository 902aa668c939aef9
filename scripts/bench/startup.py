"""What `itttrace run` costs once: the delay before a script's first line, and the probe's work after a compilation."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import itttrace

COMMAND = [str(Path(sys.executable).with_name("itttrace")), "run", "-q"]
SMOLLM2 = Path(__file__).resolve().parents[2] / ".cache" / "smollm2" / "openvino_model.xml"
COMPILE = """
import os
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
import numpy, openvino
core, path = openvino.Core(), {path!r}
model, one = core.compile_model({source}, "CPU"), numpy.ones((1, 1), "int64")
model(dict(input_ids=one, attention_mask=one, position_ids=one, beam_idx=numpy.zeros(1, "int32")))
"""


def delay(folder: Path) -> None:
    (folder / "first.py").write_text("import time; print(time.monotonic())")
    bare, traced = [], []
    for run in range(40):
        start = time.monotonic()
        subprocess.run([sys.executable, "-c", "pass"], check=True)
        bare.append(time.monotonic() - start)
        start = time.monotonic()
        traced.append(float(subprocess.check_output([*COMMAND, "-o", f"delay{run}", "first.py"], cwd=folder)) - start)
    ours, theirs = median(traced), median(bare)
    print(f"first line after {ours * 1e3:.1f} ms; python -c pass takes {theirs * 1e3:.1f} ms: {ours / theirs:.2f}×")


def compilation(folder: Path, source: str) -> None:
    """A dynamic model's runtime graph is saved after its first inference, so that is shown too."""
    (folder / "compile.py").write_text(COMPILE.format(path=str(SMOLLM2), source=source))
    runs = []
    for _ in range(9):
        result = tempfile.mkdtemp(dir=folder)
        subprocess.run([*COMMAND, "-o", result, "compile.py"], cwd=folder, check=True)
        trace = itttrace.load(result)
        compiling = trace.table("budget").set_index("part")["total_ns"]["compile"]
        own = trace.table("spans").query("domain == 'itttrace' and name == 'own' and depth == 0")
        later = own["start_ns"] > trace.table("inferences")["start_ns"][0]
        runs.append(
            (compiling / 1e6, own["duration_ns"][~later].sum() / compiling, own["duration_ns"][later].sum() / compiling)
        )
    time_ms, at_once, afterwards = map(median, zip(*runs, strict=True))
    print(
        f"compile_model({source}): {time_ms:.0f} ms; own work {at_once:.1%}, and {afterwards:.1%} after the first call"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        delay(Path(scratch))
        for given in ("path", "core.read_model(path)"):
            compilation(Path(scratch), given)
