"""Programs on OpenVINO's real GPU plugin, over the OpenCL driver for CPUs of tests/rigs/."""

import subprocess

import itttrace
from support import HUNG_SECONDS, ITTTRACE, PROGRAMS, ROOT, fixture

WITH_GPU = ROOT / "tests" / "rigs" / "with-gpu"


def run(*command):
    """Any command, which must succeed. Its program may set FIXED_US: see rigs/as_gpu.c."""
    fixture("gpu/as_gpu.so")
    words = [str(word) for word in (WITH_GPU, *command)]
    done = subprocess.run(words, capture_output=True, text=True, cwd=PROGRAMS, timeout=HUNG_SECONDS)
    assert done.returncode == 0, done.stderr
    return done


def cli(*args):
    return run(*ITTTRACE, *args)


def traced(directory, program, *args, flags=("--perf-counters",)):
    """As `support.traced`."""
    result = directory / "result"
    cli("run", "-q", "-o", result, *flags, PROGRAMS / program, *args)
    return itttrace.load(result)
