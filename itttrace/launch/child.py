"""The traced program as a child process that signals reach exactly once."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from contextlib import suppress

RELAYED = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGALRM")
TAIL_BYTES = 1 << 16


class Child:
    def __init__(self, command: list[str], env: dict[str, str], keep_stderr: bool = False) -> None:
        self.stderr_tail = b""
        self._process: subprocess.Popen[bytes] | None = None
        self._witness: subprocess.Popen[bytes] | None = None
        self._early: list[int] = []
        numbers = (getattr(signal, name) for name in RELAYED if hasattr(signal, name))
        self._handlers = {number: signal.getsignal(number) for number in numbers}
        self._catch(ignored=False)
        stderr = subprocess.PIPE if keep_stderr else None
        self._process = subprocess.Popen(command, env=env, close_fds=False, stderr=stderr)
        self.pid = self._process.pid
        self._catch(ignored=True)  # only now, so that the program inherits what nohup or a shell told us to ignore
        for number in self._early:
            self._process.send_signal(number)
        self._post_witness()

    def wait(self) -> int:
        """The exit status, which is negative for a signal."""
        assert self._process
        while self._process.stderr and (piece := os.read(self._process.stderr.fileno(), TAIL_BYTES)):
            self.stderr_tail = (self.stderr_tail + piece)[-TAIL_BYTES:]
            with suppress(OSError):
                sys.stderr.buffer.write(piece)
                sys.stderr.flush()
        status = self._process.wait()
        if self._witness:
            self._witness.communicate()
        return status

    def release_signals(self) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def _catch(self, ignored: bool) -> None:
        for number, handler in self._handlers.items():
            if (handler == signal.SIG_IGN) == ignored:
                signal.signal(number, self._relay)

    def _post_witness(self) -> None:
        """Ctrl-C and killpg reach the program by themselves, and nothing in a signal says that it went to the whole
        group. So an idle process stands in the group: if the signal has killed that, the program has it too."""
        with suppress(OSError):
            self._witness = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)

    def _relay(self, number: int, frame: object) -> None:
        if self._process is None:
            self._early.append(number)
        elif sys.platform != "win32" and self._process.returncode is None:  # a console tells all its processes
            with suppress(subprocess.TimeoutExpired, ProcessLookupError):
                if self._witness and (status := self._witness.wait(0.03)) is not None:
                    self._post_witness()
                    if status == -number and os.getpgid(self.pid) == os.getpgrp():  # it may have left the group
                        return
            self._process.send_signal(number)


def end_as(status: int) -> int:
    """End as the program did: by the same signal, if it was one."""
    if status < 0 and sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # our core dump would replace the program's
        with suppress(OSError):  # SIGKILL has no handler to reset
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    return 128 - status if status < 0 else status
