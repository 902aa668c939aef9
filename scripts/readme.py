"""Trace the example, and put its summary and its picture into the README."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ITTTRACE = [sys.executable, "-m", "itttrace"]
BLOCK = re.compile(r"(?<=scripts/readme\.py -->\n```text\n).*?(?=```)", re.DOTALL)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        run = [*ITTTRACE, "run", "-o", "result", ROOT / "scripts" / "examples" / "googlenet.py"]
        env = {**os.environ, "COLUMNS": "100"}
        summary = subprocess.run(run, cwd=folder, env=env, capture_output=True, text=True, check=True).stderr
        plot = [*ITTTRACE, "plot", "result", "--kind", "inference", "-o", ROOT / "docs" / "inference.png"]
        subprocess.run(plot, cwd=folder, check=True)
    readme = ROOT / "README.md"
    readme.write_text(BLOCK.sub(lambda _: summary.lstrip(), readme.read_text(encoding="utf-8")), encoding="utf-8")


if __name__ == "__main__":
    main()
