"""Trace a script, a module or a program, unmodified, and say where its time went."""

from __future__ import annotations

import argparse
import os
import re
import sys

from itttrace import layout
from itttrace.errors import Error
from itttrace.launch.child import end_as
from itttrace.launch.session import Options, record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

TIMES = {"ms": 1e-3, "s": 1.0, "m": 60.0, "min": 60.0, "h": 3600.0}
SIZES = {
    f"{prefix}{suffix}": float(base**power)
    for power, prefix in enumerate(("", "k", "m", "g", "t"))
    for suffix, base in (("", 1000), ("b", 1000), ("ib", 1024))
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [OPTIONS] (SCRIPT.py | -m MODULE | -- PROGRAM) [ARGS...]"
    add = parser.add_argument
    add("-o", "--output", metavar="DIR", help=f"a new or empty directory (default: under {layout.RESULTS}/)")
    add("-q", "--quiet", action="store_true", help="skip the summary")
    add("-m", dest="module", nargs=argparse.REMAINDER, help="run a module, as python -m does")
    add("--python", metavar="PATH", help="the interpreter or virtual environment (default: itttrace's own)")
    add("--detail", choices=("stages", "layers", "kernels"), help="default: layers")
    add("--perf-counters", action="store_true", help="time layers on a GPU or NPU; changes the compiled model")
    add("--max-size", type=_quantity(SIZES, "", 1), metavar="SIZE", help="stop recording there (default: 4GB)")
    add("--delay", type=_quantity(TIMES, "s", 0), metavar="SECONDS", help="start recording after this long")
    add("--duration", type=_quantity(TIMES, "s", 1e-3), metavar="SECONDS", help="record for this long")
    add("--sample-interval", type=_quantity(TIMES, "ms", 0), metavar="MS", help="of power and memory; 0 is off")
    add("--idle-baseline", type=_quantity(TIMES, "s", 1e-3), metavar="SECONDS", help="first measure the idle power")
    add("--collector", choices=("builtin", "vtune"), help="default: builtin")
    add("--vtune", metavar="PATH", help="the vtune executable, if it is not found")
    add("--vtune-collect", metavar="TYPE", help="VTune's analysis type (default: hotspots)")
    add("--vtune-knob", action="append", metavar="K=V", help="passed on to VTune")
    add("target", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)


def main(args: argparse.Namespace) -> int:
    options = Options()
    vars(options).update({name: value for name, value in vars(args).items() if value is not None})
    options.max_size = int(options.max_size)
    _check(options)
    return trace(*_program(args), args.output, options, args.quiet)


def trace(program: list[str], name: str, output: str | None, options: Options, quiet: bool = False) -> int:
    directory, status = record(program, name, output, options)
    try:
        if sys.stderr:
            _summarise(directory, quiet)
    except BaseException as error:  # whatever it is, the status stays the program's
        try:
            print(f"itttrace: no summary ({str(error) or 'interrupted'}); see {directory}", file=sys.stderr, flush=True)
        except OSError:  # or Python would try to flush it again at exit, and change the status for that
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    return end_as(status)


def _summarise(directory: str, quiet: bool) -> None:
    if quiet:
        if os.path.exists(os.path.join(directory, layout.FACTS, layout.NO_ITTAPI)):
            print(f"itttrace: {layout.NO_ITTAPI_NOTICE}", file=sys.stderr)
        return
    from itttrace import sources
    from itttrace.render import summary
    from itttrace.render.progress import progress

    with progress("Analysing"):
        digest = summary.digest(sources.read(directory))
    summary.write(digest, sys.stderr)


def _program(args: argparse.Namespace) -> tuple[list[str], str]:
    """The command to start, and a name for its result."""
    if args.module is None and args.target[:1] == ["--"] and args.target[1:]:
        if args.python:
            raise Error("--python is for a script or -m; after `--`, name the interpreter as the program")
        return args.target[1:], os.path.basename(args.target[1])
    python = interpreter(args.python) if args.python else sys.executable
    if args.module:
        return [python, "-m", *args.module, *args.target], args.module[0]
    if args.module is not None or args.target in ([], ["--"]):
        raise Error("nothing to run: give SCRIPT.py, -m MODULE or -- PROGRAM")
    script = args.target[0]
    if not os.path.exists(script):
        raise Error(f"the script {script} does not exist (for a program on the PATH, write `run -- {script}`)")
    return [python, *args.target], os.path.splitext(os.path.basename(os.path.abspath(script)))[0]


def interpreter(given: str) -> str:
    inside = (os.path.join(given, *parts) for parts in (("bin", "python"), ("Scripts", "python.exe")))
    return next(filter(os.path.exists, inside), given)


def _check(options: Options) -> None:
    if options.collector == "vtune" and (options.delay or options.duration):
        raise Error("--delay and --duration need the built-in collector; under VTune, use ittapi.pause() and resume()")
    if options.collector != "vtune" and (options.vtune or options.vtune_collect or options.vtune_knob):
        raise Error("the --vtune options need --collector vtune")
    if 0 < (options.sample_interval or 0) < 1e-3:
        raise Error("--sample-interval is in milliseconds, and must be at least 1, or 0 for no sampling")
    if options.idle_baseline and options.sample_interval == 0:
        raise Error("--idle-baseline needs sampling: leave out --sample-interval 0")


def _quantity(units: dict[str, float], default: str, least: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        found = re.fullmatch(r"(\d{1,15}\.?\d*|\.\d+) ?([a-z]*)", text.lower())
        scale = found and units.get(found[2] or default)
        if not found or not scale or float(found[1]) * scale < least:
            raise argparse.ArgumentTypeError(
                f"{text!r} is not a positive amount, such as {'5s' if default else '500MB'}"
            )
        return float(found[1]) * scale

    return parse
