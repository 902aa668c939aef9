"""The line that says which run a summary, plot or page is of."""

from __future__ import annotations

from dataclasses import dataclass

from itttrace import units
from itttrace.names import shorten
from itttrace.trace import Run

LONGEST_COMMAND = 60
PATH_WORDS = 2  # of a command: the interpreter and the script, whose folders say little

# By number, from 1. The result may come from another system than this one.
LINUX_SIGNALS = (
    "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP "
    "TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS"
)
SIGNAL_NAMES = dict(enumerate(LINUX_SIGNALS.split(), 1))
FIRST_WINDOWS_FAULT = 0x80000000
WINDOWS_FAULTS = {
    0xC0000005: "an access violation",
    0xC000001D: "an illegal instruction",
    0xC00000FD: "a stack overflow",
    0xC000013A: "Ctrl+C",
}


@dataclass(frozen=True)
class Headline:
    subject: str  # the command, or else the input
    facts: tuple[str, ...]

    def __str__(self) -> str:
        return " · ".join((self.subject, *self.facts))


def headline(run: Run) -> Headline:
    facts = []
    if run.duration_ns:
        facts.append(units.duration(run.duration_ns))
    if run.exit_status:
        facts.append(_ending(run.exit_status))
    for product in ("OpenVINO", "VTune"):
        if version := run.versions.get(product.lower()):
            facts.append(f"{product} {version.partition('-')[0]}")
    subject = _brief_command(run.command) or f"{run.path.name} ({run.source})"
    return Headline(subject, tuple(facts))


def _brief_command(command: list[str]) -> str:
    paths = PATH_WORDS
    if command[:PATH_WORDS] == ["itttrace", "profile"]:
        paths += 1  # the model
    names = [path.replace("\\", "/").rpartition("/")[2] for path in command[:paths]]
    return shorten(" ".join(names + command[paths:]), LONGEST_COMMAND)


def _ending(status: int) -> str:
    if name := SIGNAL_NAMES.get(-status):
        return f"killed by SIG{name}"
    if status in WINDOWS_FAULTS:
        return f"ended by {WINDOWS_FAULTS[status]}"
    if status >= FIRST_WINDOWS_FAULT:
        return f"exit status 0x{status:X}"
    return f"exit status {status}"
