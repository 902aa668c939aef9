"""One py-spy, attached to one process."""

from __future__ import annotations

import ctypes
import os
import re
import signal
import struct
import subprocess
import sys
import time
from contextlib import suppress

from itttrace.layout import StacksFailure
from itttrace.monitor import processes
from itttrace.monitor.stacks import ptrace_scope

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
REFUSED = re.compile(r"Permission denied|Operation not permitted", re.IGNORECASE)
LOG_BYTES = 4096  # from each end of it

PR_SET_PDEATHSIG = 1
SCHED_SETATTR = {"x86_64": 314, "aarch64": 274}  # the system call, which older C libraries lack
SCHED_ATTR = struct.Struct("IIQiIQQQ")  # size, policy, flags, nice, priority, runtime, and two more
SLICE_NS = 100_000  # the least that Linux takes
_libc = ctypes.CDLL(None)
_prctl = _libc.prctl
_syscall = _libc.syscall


def executable() -> str | None:
    """The one installed with itttrace, whose environment need not be active; or else any."""
    beside_python = os.path.join(os.path.dirname(sys.executable), "py-spy")
    if os.access(beside_python, os.X_OK):
        return beside_python
    import shutil  # these are slow to import, and the first samples are waiting
    import sysconfig

    schemes = (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user"))
    folders = [sysconfig.get_path("scripts", scheme) for scheme in schemes]
    return shutil.which("py-spy", path=os.pathsep.join([*folders, *os.get_exec_path()]))


class Spy:
    """It keeps its samples in memory, and writes them when it is stopped or its process ends."""

    def __init__(self, program: str, pid: int, rate_hz: int) -> None:
        self.rate_hz = rate_hz
        self.cpu_ns = 0  # known once it has ended
        self._has_begun = False
        # In memory, so that nothing is left behind and a full disk does not matter.
        self._log = open(os.memfd_create("log"), "rb", buffering=0)  # noqa: SIM115
        self._output = open(os.memfd_create("samples"), "rb")  # noqa: SIM115
        output = self._output.fileno()
        target = [f"--pid={pid}", f"--rate={rate_hz}", f"--output=/proc/self/fd/{output}"]
        launcher = os.getpid()
        self.started_ns = time.perf_counter_ns()
        self._started_unix_ns = time.time_ns()
        self._process = subprocess.Popen(
            [program, "record", *target, *OPTIONS],
            env=ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
            pass_fds=[output],
            preexec_fn=lambda: _detach(launcher),
        )

    def has_begun(self) -> bool:
        """Whether it has found the interpreter, and samples."""
        self._has_begun = self._has_begun or SAMPLING in self._log_start()
        return self._has_begun

    def has_ended(self) -> bool:
        if self._process.returncode is None:
            self._reap(os.WNOHANG)
        return self._process.returncode is not None

    def stop(self) -> None:
        """It goes on for two more samples. One that has not begun has nothing to write."""
        if not self.has_begun():
            self.kill()
        elif not self.has_ended():
            os.kill(self._process.pid, signal.SIGINT)

    def kill(self) -> None:
        if not self.has_ended():
            os.kill(self._process.pid, signal.SIGKILL)
            self._reap(0)

    def cpu_so_far_ns(self) -> int:
        try:
            return processes.cpu_time_ns(self._process.pid)
        except OSError:
            return self.cpu_ns

    def resident_bytes(self) -> int:
        with suppress(OSError), open(f"/proc/{self._process.pid}/statm", "rb", 0) as file:
            _, pages, *_ = file.read().split()
            return int(pages) * os.sysconf("SC_PAGE_SIZE")
        return 0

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
            return StacksFailure.REFUSED, ptrace_scope()
        if said := FAILURE.search(log):
            return StacksFailure.OTHER, said["cause"]
        return StacksFailure.OTHER, f"it ended with status {self._process.returncode}"

    def close(self) -> None:
        self._log.close()
        self._output.close()

    def _reap(self, options: int) -> None:
        pid, status, usage = os.wait4(self._process.pid, options)  # Popen would not tell the usage
        if pid:
            self._process.returncode = os.waitstatus_to_exitcode(status)
            self.cpu_ns = round((usage.ru_utime + usage.ru_stime) * 1e9)

    def _log_start(self) -> str:
        return os.pread(self._log.fileno(), LOG_BYTES, 0).decode(errors="replace")

    def _log_end(self) -> str:
        start = max(os.fstat(self._log.fileno()).st_size - LOG_BYTES, 0)
        return os.pread(self._log.fileno(), LOG_BYTES, start).decode(errors="replace")


def _detach(launcher: int) -> None:
    """Between fork and exec: leave the group that Ctrl+C reaches, but die with the launcher."""
    os.setpgid(0, 0)
    _prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != launcher:
        os._exit(1)
    _ask_for_short_slices()


def _ask_for_short_slices() -> None:
    """On a busy machine, py-spy would else get a core mostly when the program goes to sleep.

    From Linux 6.12, a task with a shorter slice runs sooner when it wakes, though no more in all.
    """
    number = SCHED_SETATTR.get(os.uname().machine)
    if number and os.sched_getscheduler(0) == os.SCHED_OTHER:
        nice = os.nice(0)
        settings = SCHED_ATTR.pack(SCHED_ATTR.size, os.SCHED_OTHER, 0, nice, 0, SLICE_NS, 0, 0)
        _syscall(number, 0, settings, 0)
