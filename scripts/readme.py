"""Trace the example, and put its summary and its picture into the README."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EXAMPLE = ROOT / "scripts" / "examples" / "googlenet.py"
PICTURE = ROOT / "docs" / "inference.png"
README = ROOT / "README.md"
ITTTRACE = [sys.executable, "-m", "itttrace"]
BLOCK = re.compile(r"(?<=scripts/readme\.py -->\n```text\n).*?(?=```)", re.DOTALL)


def itttrace(folder: str, *arguments: str | Path) -> str:
    """Run a command, and return what it says on stderr."""
    env = {**os.environ, "COLUMNS": "100"}
    command = [*ITTTRACE, *arguments]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stderr


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        summary = itttrace(folder, "run", "-o", "result", EXAMPLE)
        itttrace(folder, "plot", "result", "--kind", "inference", "-o", PICTURE)
    text = README.read_text(encoding="utf-8")
    text = BLOCK.sub(lambda _: summary.lstrip(), text)
    README.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
