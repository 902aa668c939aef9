"""One run, from the empty result directory to the program's exit status.

The program must start without delay, so whatever can wait until it has is imported and done afterwards.
"""

from __future__ import annotations

import os
import time
from contextlib import suppress

from itttrace import layout
from itttrace.errors import Error
from itttrace.launch import collector
from itttrace.launch.child import Child
from itttrace.launch.environment import with_probe
from itttrace.launch.manifest import Manifest, machine

INHERITED = ("ITTTRACE_START_NS", "ITTTRACE_END_NS", "ITTTRACE_EVENTS", "INTEL_LIBITTNOTIFY64")  # from an outer run


class Options:
    """How to record. `argparse` fills these in under the same names."""

    collector = "builtin"
    detail = "layers"
    perf_counters = False
    max_size = 4 * 10**9
    delay = 0.0
    duration: float | None = None
    sample_interval: float | None = None  # seconds; 0 is off
    idle_baseline: float | None = None
    vtune: str | None = None
    vtune_collect: str | None = None
    vtune_knob: list[str] | None = None


def record(program: list[str], name: str, output: str | None, options: Options) -> tuple[str, int]:
    """Run the program. Returns the result directory and the exit status."""
    directory = output or _fresh_directory(name)
    root = os.path.abspath(directory)
    command = _command(program, root, options)
    made = _make(directory)
    samples = os.path.join(root, layout.SAMPLES)
    if options.idle_baseline:
        from pathlib import Path

        from itttrace.launch.sampler import idle_baseline

        idle_baseline(Path(samples), options.idle_baseline)

    manifest, origin_ns = Manifest(root), time.monotonic_ns()
    window = round(options.delay * 1e9), options.duration and round((options.delay + options.duration) * 1e9)
    try:
        manifest.write(
            command=program,
            collector=options.collector,
            detail=options.detail,
            origin_ns=origin_ns,
            start_unix_ns=time.time_ns(),
            window_ns=window,
        )
        child = Child(command, _environment(root, origin_ns, window, options), options.collector == "vtune")
    except OSError as error:
        _remove(directory, made)
        raise Error(f"cannot run {command[0]}: {error.strerror}") from None

    status = _attend(child, manifest, samples, origin_ns, options)
    if options.collector == "vtune":
        from pathlib import Path

        from itttrace.launch import vtune

        if failure := vtune.diagnose(Path(root, layout.VTUNE), status, child.stderr_tail.decode(errors="replace")):
            if not any(Path(root, layout.VTUNE).glob("*")):
                _remove(directory, made)
            raise Error(failure)
    return directory, status


def _attend(child: Child, manifest: Manifest, samples: str, origin_ns: int, options: Options) -> int:
    """Stay with the program to its end. A full disk costs us facts, and the program nothing."""
    from pathlib import Path

    from itttrace.launch import calibration
    from itttrace.launch.sampler import DEFAULT_INTERVAL_S, Sampler

    interval = DEFAULT_INTERVAL_S if options.sample_interval is None else options.sample_interval
    sampler = Sampler(Path(samples), origin_ns, interval) if interval else None
    if sampler:
        sampler.start(child.pid)
    with suppress(OSError):
        manifest.write(pid=child.pid, machine=machine(), calibration=calibration.stored())
    status = child.wait()
    duration_ns = time.monotonic_ns() - origin_ns
    if sampler:
        sampler.stop()
    with suppress(OSError):
        manifest.write(duration_ns=duration_ns, exit_status=status)
        if options.collector == "builtin":
            manifest.write(span_cost_ns=collector.span_cost_ns(os.path.dirname(samples)))
    child.release_signals()
    return status


def _command(program: list[str], root: str, options: Options) -> list[str]:
    if options.collector == "vtune":
        from pathlib import Path

        from itttrace.launch import vtune

        result = Path(root, layout.VTUNE)
        return vtune.command(program, result, options.vtune, options.vtune_collect, options.vtune_knob or [])
    if collector.library() is None:
        raise Error(
            "the built-in collector is not built: reinstall on Linux with a C compiler, or add --collector vtune"
        )
    return program


def _environment(root: str, origin_ns: int, window: tuple[int, float | None], options: Options) -> dict[str, str]:
    outer = {name: value for name, value in os.environ.items() if name not in INHERITED}
    env = with_probe(outer, os.path.join(root, layout.FACTS))
    env.update(
        ITTTRACE_ORIGIN_NS=str(origin_ns),
        ITTTRACE_DETAIL=options.detail,
        ITTTRACE_PERF_COUNTERS=str(int(options.perf_counters)),
        ITTTRACE_MAX_BYTES=str(options.max_size),
    )
    # Level 1 is a task for each primitive; above that, oneDNN adds tasks on its workers that carry no true name.
    env.setdefault("ONEDNN_ITT_TASK_LEVEL", "1" if options.detail == "kernels" else "0")
    if window[0]:
        env["ITTTRACE_START_NS"] = str(origin_ns + window[0])
    if window[1]:
        env["ITTTRACE_END_NS"] = str(origin_ns + window[1])
    if options.collector == "builtin":
        env.update(collector.environment(os.path.join(root, layout.EVENTS), options.detail))
    return env


def _fresh_directory(name: str) -> str:
    stem = os.path.join(layout.RESULTS, f"{name}-{time.strftime('%Y%m%d-%H%M%S')}")
    return f"{stem}-{os.getpid()}" if os.path.exists(stem) else stem


def _make(directory: str) -> bool:
    """Whether the directory itself is new."""
    try:
        existed = os.path.lexists(directory)
        if existed and (not os.path.isdir(directory) or os.listdir(directory)):
            raise Error(f"{directory} already holds something: choose another -o, or remove it")
        for folder in (layout.EVENTS, layout.FACTS):
            os.makedirs(os.path.join(directory, folder))  # fails if another run has just taken it
    except OSError as error:
        raise Error(f"cannot write to {directory}: {error.strerror}; choose another directory with -o") from None
    return not existed


def _remove(directory: str, itself: bool) -> None:
    import shutil

    shutil.rmtree(directory, ignore_errors=True)
    if not itself:
        os.makedirs(directory, exist_ok=True)
