"""One py-spy, attached to one process."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from typing import IO

from itttrace.layout import StacksFailure

PROGRAM = "py-spy.exe" if sys.platform == "win32" else "py-spy"
OPTIONS = (
    "--format=chrometrace",  # the only one with times
    "--nonblocking",  # never stop the program
    "--idle",  # wall time: a thread that waits counts too
    "--threads",  # a root frame with the thread's name and, from Python 3.11, the kernel's id
    "--type-check",  # a frame that changes while it is read must not pass data off as a name
)
# It logs its settings just before it starts the clock of its samples.
ENVIRONMENT = {"RUST_LOG": "py_spy::config=info"}
FIRST_LOG_LINE = re.compile(r"\[[\d-]+T(\d\d):(\d\d):(\d\d)\.(\d{9})Z")
DAY_NS = 86_400 * 10**9
SAMPLING = "Control-C to exit.\n\n"  # the last that it prints before it catches SIGINT
COUNTS = re.compile(r"Samples: (?P<samples>\d+) Errors: (?P<errors>\d+)")
FAILURE = re.compile(r"^Error: (?P<cause>.*)", re.MULTILINE)
REFUSED = re.compile(r"Permission denied|Operation not permitted|\(os error 5\)", re.IGNORECASE)
LOG_BYTES = 4096  # from each end of it


def executable() -> str | None:
    """The one installed with itttrace, whose environment need not be active; or else any."""
    beside_python = os.path.join(os.path.dirname(sys.executable), PROGRAM)
    if os.access(beside_python, os.X_OK):
        return beside_python
    import shutil  # these are slow to import, and the first samples are waiting
    import sysconfig

    schemes = (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user"))
    folders = [sysconfig.get_path("scripts", scheme) for scheme in schemes]
    return shutil.which(PROGRAM, path=os.pathsep.join([*folders, *os.get_exec_path()]))


class Spy(ABC):
    """It keeps its samples in memory, and writes them when it is stopped or its process ends."""

    _log: IO[bytes]
    _output: IO[bytes]

    def __init__(self, program: str, pid: int, rate_hz: int) -> None:
        self.rate_hz = rate_hz
        self.cpu_ns = 0  # known once it has ended
        self._target = pid
        self._has_begun = False
        self.started_ns = time.perf_counter_ns()
        self._started_unix_ns = self._unix_ns()
        command = [program, "record", f"--pid={pid}", f"--rate={rate_hz}", *OPTIONS]
        self._process = self._start(command)

    def has_begun(self) -> bool:
        """Whether it has found the interpreter, and samples."""
        self._has_begun = self._has_begun or SAMPLING in self._log_start()
        return self._has_begun

    def stop(self) -> None:
        """It goes on for two more samples. One that has not begun has nothing to write."""
        if not self.has_begun():
            self.kill()
        elif not self.has_ended():
            self._interrupt()

    def origin_ns(self) -> int:
        """Time 0 of its samples, on the monotonic clock."""
        logged = FIRST_LOG_LINE.match(self._log_start())
        if not logged:
            return self.started_ns
        # The time of day in UTC is enough, since it is within moments of the start.
        hours, minutes, seconds, nanoseconds = map(int, logged.groups())
        logged_ns = (hours * 3600 + minutes * 60 + seconds) * 10**9 + nanoseconds
        delay_ns = (logged_ns - self._started_unix_ns) % DAY_NS
        was_set_back = delay_ns > DAY_NS // 2
        return self.started_ns if was_set_back else self.started_ns + delay_ns

    def output(self) -> bytes | None:
        """What it wrote at its end; None if it failed."""
        if self._process.returncode != 0:
            return None
        return self._output.read()

    def counts(self) -> tuple[int, int]:
        """The stacks that it read, and the samples that it could not take."""
        counts = COUNTS.search(self._log_end())
        if not counts:
            return 0, 0
        return int(counts["samples"]), int(counts["errors"])

    def failure(self) -> tuple[str, str]:
        """The kind of cause, and its own words."""
        log = self._log_end()
        if REFUSED.search(log):
            return StacksFailure.REFUSED, self._restriction()
        if said := FAILURE.search(log):
            return StacksFailure.OTHER, said["cause"]
        return StacksFailure.OTHER, f"it ended with status {self._process.returncode}"

    def close(self) -> None:
        self._log.close()
        self._output.close()

    def _log_start(self) -> str:
        return self._read_log(0).decode(errors="replace")

    def _log_end(self) -> str:
        start = max(os.fstat(self._log.fileno()).st_size - LOG_BYTES, 0)
        return self._read_log(start).decode(errors="replace")

    @abstractmethod
    def has_ended(self) -> bool: ...

    @abstractmethod
    def kill(self) -> None: ...

    @abstractmethod
    def cpu_so_far_ns(self) -> int: ...

    @abstractmethod
    def resident_bytes(self) -> int: ...

    @abstractmethod
    def _start(self, command: list[str]) -> subprocess.Popen[bytes]:
        """Open the two files. The user's Ctrl+C must not reach it, and it ends with us."""

    @abstractmethod
    def _interrupt(self) -> None: ...

    @abstractmethod
    def _unix_ns(self) -> int:
        """The clock of its log."""

    @abstractmethod
    def _restriction(self) -> str:
        """The detail of a refusal."""

    @abstractmethod
    def _read_log(self, start: int) -> bytes: ...
