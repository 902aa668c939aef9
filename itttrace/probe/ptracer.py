"""Lets the launcher's py-spy read this process, where Yama allows that only to its ancestors."""

# `ctypes` itself is slow to import.
import _ctypes
import os

PR_SET_PTRACER = 0x59616D61  # names a process which may, with its descendants


class _Function(_ctypes.CFuncPtr):
    _flags_ = _ctypes.FUNCFLAG_CDECL


def allow(launcher: int) -> None:
    prctl = _Function(_ctypes.dlsym(_ctypes.dlopen(""), "prctl"))

    def declare() -> None:
        prctl(PR_SET_PTRACER, launcher, 0, 0, 0)

    declare()
    os.register_at_fork(after_in_child=declare)  # which does not inherit it
