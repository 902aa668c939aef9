"""What is missing from Python's stacks, and what to do about it."""

from __future__ import annotations

from collections import defaultdict

from itttrace import layout, units
from itttrace.layout import StacksFailure
from itttrace.sources.python_stacks.records import Records

DOUBTFUL_SHARE = 0.2  # of failed samples. A few always fail, when a frame changes as it is read.
FEW_ERRORS = 20


def notices(records: Records) -> list[str]:
    found = _failures(records)
    if records.unfinished:
        since = units.duration(max(min(records.unfinished.values()), 0))
        found.append(
            f"Python's stacks are missing from {since} on: "
            "the launcher has not stored the last segment."
        )
    if records.errors > max(DOUBTFUL_SHARE * (records.stacks + records.errors), FEW_ERRORS):
        found.append(
            f"{records.errors:,} samples of Python's stacks failed, as when a stack changes while "
            "it is read. Their time went to the stack before, so short calls may have too little."
        )
    if records.damaged:
        found.append(
            f"Left out {units.plural(records.damaged, 'damaged line')} of {layout.STACKS}."
        )
    return found


def _failures(records: Records) -> list[str]:
    processes: dict[tuple[str, str], list[str]] = defaultdict(list)
    for failure in records.failures:
        processes[failure.cause, failure.detail].append(str(failure.pid))
    found = []
    for (cause, detail), pids in processes.items():
        if cause == StacksFailure.SIZE:
            found.append("Python's stacks stop early: they reached --max-size.")
        elif records.segments:
            where = f"process {units.listed(pids)}"
            found.append(f"Python's stacks are missing for {where}: {explanation(cause, detail)}.")
        else:
            found.append(f"Python's stacks were not sampled: {explanation(cause, detail)}.")
    return found


def explanation(cause: str, detail: str) -> str:
    """The cause and its remedy."""
    if cause == StacksFailure.MISSING:
        return "py-spy is not installed. Run `pip install py-spy`, or add --stack-rate 0"
    if cause == StacksFailure.CROWD:
        return f"at most {detail} processes are sampled at once"
    if cause == StacksFailure.REFUSED:
        return f"py-spy may not read the program's memory. {_permission(scope=detail)}"
    return f"py-spy failed ({detail}). Try `pip install -U py-spy`, or add --stack-rate 0"


def _permission(scope: str) -> str:
    if scope == "3":
        return "kernel.yama.ptrace_scope is 3, which forbids it until a reboot: add --stack-rate 0"
    if scope in ("1", "2"):
        return (
            f"kernel.yama.ptrace_scope is {scope}: "
            "run `sudo sysctl kernel.yama.ptrace_scope=0`, or run as root"
        )
    return "Run as root, give a container `--cap-add SYS_PTRACE`, or add --stack-rate 0"
