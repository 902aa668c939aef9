"""What `itttrace run` costs once: the delay before a script's first line, and the probe's work after a compilation."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import itttrace

COMMAND = [str(Path(sys.executable).with_name("itttrace")), "run", "-q"]
SMOLLM2 = Path(__file__).resolve().parent.parent / ".cache" / "smollm2" / "openvino_model.xml"
COMPILE = """
import os
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
import openvino
core, path = openvino.Core(), {path!r}
core.compile_model({source}, "CPU")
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
    (folder / "compile.py").write_text(COMPILE.format(path=str(SMOLLM2), source=source))
    own, compiling = [], []
    for _ in range(7):
        result = tempfile.mkdtemp(dir=folder)
        subprocess.run([*COMMAND, "-o", result, "compile.py"], cwd=folder, check=True)
        budget = itttrace.load(result).table("budget").set_index("part")["total_ns"]
        own.append(budget["itttrace"] / 1e6)
        compiling.append(budget["compile"] / 1e6)
    share = median(ours / theirs for ours, theirs in zip(own, compiling, strict=True))
    print(f"compile_model({source}): {median(own):.0f} ms of own work to {median(compiling):.0f} ms: {share:.1%}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        delay(Path(scratch))
        for given in ("path", "core.read_model(path)"):
            compilation(Path(scratch), given)
