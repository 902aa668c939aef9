"""What the tests share: running the command line, and finding real models and files."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

ROOT = Path(__file__).parent.parent
PROGRAMS = ROOT / "tests" / "programs"
EXAMPLE = ROOT / "scripts" / "googlenet.py"
ITTTRACE = [sys.executable, "-m", "itttrace"]


def cli(*args, status=0, env=None, cwd=None, **options):
    """Run the real command line, and check its exit status unless `status` is None."""
    done = subprocess.run(
        [*ITTTRACE, *map(str, args)],
        env={**os.environ, **(env or {})},
        cwd=cwd or PROGRAMS,
        capture_output=True,
        text=True,
        timeout=600,
        **options,
    )
    assert status is None or done.returncode == status, done.stderr
    return done


def refusal(*args, **options):
    """The one line with which the command line refuses these arguments."""
    (line,) = cli(*args, status=2, **options).stderr.splitlines()
    return line


def traced(directory, program, *args, flags=(), **options):
    """Trace a script of tests/programs, or any other by its full path, into `directory`/result."""
    import itttrace

    cli("run", "-q", "-o", directory / "result", *flags, PROGRAMS / program, *args, **options)
    return itttrace.load(directory / "result")


def shared(relative):
    """A real file from the data folder beside the checkout."""
    path = ROOT.parent / "shared" / "data" / relative
    if not path.exists():
        pytest.skip(f"../shared/data/{relative} is absent")
    return path


def onnx_topology(name):
    """One of the nine topologies that the onnx package ships, such as "resnet50"."""
    import onnx

    return Path(onnx.__file__).parent / "backend" / "test" / "data" / "light" / f"light_{name}.onnx"


def minilm(quantized=False):
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/model{'_quantized' if quantized else ''}.onnx"))
    except Exception as error:
        pytest.skip(f"all-MiniLM-L6-v2 cannot be downloaded: {error}")


def fixture(name):
    """Something slow to set up, which scripts/fixtures.sh puts in .cache: "smollm2", "genai/bin/python"."""
    path = ROOT / ".cache" / name
    if not path.exists():
        (pytest.fail if os.environ.get("ITTTRACE_TEST_ALL") else pytest.skip)(f"{name} needs scripts/fixtures.sh")
    return path
