"""The traced program as a child process that signals reach exactly once."""

from __future__ import annotations

import os
import select
import signal
import subprocess
import sys
from contextlib import suppress
from importlib.machinery import PathFinder

RELAYED = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGALRM", "SIGBREAK")
TAIL_BYTES = 1 << 16  # of stderr
WITNESS_WAIT_S = 0.03  # for the witness to die of a signal
SIGNAL_LOOK_MS = 500
SIGNALLED = 128  # a shell's status for a process that a signal ended is this plus its number
STATUSES = 1 << 32  # on Windows


class Child:
    def __init__(self, command: list[str], env: dict[str, str], keep_stderr: bool = False) -> None:
        self.stderr_tail = b""
        self._process: subprocess.Popen[bytes] | None = None
        self._witness: subprocess.Popen[bytes] | None = None
        self._early: list[int] = []  # signals that came before there was a program
        numbers = [getattr(signal, name) for name in RELAYED if hasattr(signal, name)]
        self._handlers = {number: signal.getsignal(number) for number in numbers}

        self._catch(ignored=False)
        env = {**env, **_broken_sitecustomize()}
        stderr = subprocess.PIPE if keep_stderr else None
        self._process = subprocess.Popen(_located(command), env=env, close_fds=False, stderr=stderr)
        self.pid = self._process.pid
        # Only now, so that the program inherits what nohup or a shell told us to ignore.
        self._catch(ignored=True)
        if sys.platform == "win32":
            from itttrace import windows

            windows.end_with_us(self.pid)  # the nearest that Windows has to relaying SIGTERM
            if self._early:
                self._process.terminate()
            return
        for number in self._early:
            self._process.send_signal(number)
        self._post_witness()

    def wait(self) -> int:
        """The exit status, which is negative for a signal."""
        assert self._process
        if self._process.stderr:
            self._pass_on_stderr(self._process.stderr.fileno())
        self._await_end()
        status = self._process.wait()
        if self._witness:
            self._witness.communicate()
        return status

    def release_signals(self) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def _await_end(self) -> None:
        """Wake now and then: only this thread can relay a signal that another has taken."""
        if self._process is None or self._process.returncode is not None:
            return
        try:
            ended = os.pidfd_open(self.pid)
        except (AttributeError, OSError):  # not Linux 5.3 or later
            return
        watch = select.poll()
        watch.register(ended)
        while not watch.poll(SIGNAL_LOOK_MS):
            pass
        os.close(ended)

    def _pass_on_stderr(self, descriptor: int) -> None:
        while piece := os.read(descriptor, TAIL_BYTES):
            self.stderr_tail = (self.stderr_tail + piece)[-TAIL_BYTES:]
            with suppress(OSError):
                sys.stderr.buffer.write(piece)
                sys.stderr.flush()

    def _catch(self, ignored: bool) -> None:
        """Relay either the signals that we were told to ignore, or all the others."""
        for number, handler in self._handlers.items():
            was_ignored = handler == signal.SIG_IGN
            if was_ignored == ignored:
                signal.signal(number, self._relay)

    def _relay(self, number: int, frame: object) -> None:
        if self._process is None:
            self._early.append(number)
            return
        if sys.platform == "win32":  # a console tells all its processes
            return
        if self._process.returncode is None and not self._has_reached_program(number):
            self._process.send_signal(number)

    def _post_witness(self) -> None:
        """Put an idle process in our group: if a signal has killed that, the program has it too.

        Ctrl-C and killpg reach the program by themselves, and nothing in a signal says that it
        went to the whole group.
        """
        with suppress(OSError):
            self._witness = subprocess.Popen(
                ["cat"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
            )

    def _has_reached_program(self, number: int) -> bool:
        if self._witness is None:
            return False
        try:
            status = self._witness.wait(WITNESS_WAIT_S)
            self._post_witness()
            # The program may have left the group.
            return status == -number and os.getpgid(self.pid) == os.getpgrp()
        except (subprocess.TimeoutExpired, ProcessLookupError):
            return False


def _located(command: list[str]) -> list[str]:
    """As a shell finds it. Windows itself would miss a .bat, and look beside our Python first."""
    if sys.platform != "win32":
        return command
    import shutil

    name, *arguments = command
    return [shutil.which(name) or name, *arguments]


def _broken_sitecustomize() -> dict[str, str]:
    """If the user's own failed when we started, tell the probe, lest the error be shown twice."""
    if "sitecustomize" in sys.modules or sys.flags.no_site:
        return {}
    spec = PathFinder.find_spec("sitecustomize")
    if spec is None:
        return {}
    return {"ITTTRACE_BROKEN_SITE": f"{os.getpid()}:{spec.origin}"}


def end_as(status: int) -> int:
    """End as the program did: by the same signal, if it was one."""
    if sys.platform == "win32":  # where Python exits with a signed number only
        return status - STATUSES if status >= STATUSES // 2 else status
    if status >= 0:
        return status
    import resource

    number = -status
    # Our core dump would replace the program's.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(OSError):  # SIGKILL has no handler to reset
        signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
    return SIGNALLED + number
