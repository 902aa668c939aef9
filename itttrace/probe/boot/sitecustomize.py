"""The first code of a traced interpreter. Any Python may inherit it, so the syntax stays plain."""

import os
import sys


def _start():  # type: () -> None
    here = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    # Until 3.10, each process on Windows has its own origin for `time.perf_counter_ns`.
    oldest = (3, 10) if os.name == "nt" else (3, 9)
    if sys.version_info >= oldest and os.environ.get("ITTTRACE_FACTS"):
        path = os.path.join(os.path.dirname(here), "private.py")
        loader = sys.modules["_frozen_importlib_external"].SourceFileLoader("private", path)
        private = {"__name__": "_itttrace_probe.private", "__file__": path, "__loader__": loader}
        exec(loader.get_code("private"), private)
        private["load"]("hook").install()


def _launcher_has_reported():  # type: () -> bool
    """Whether the launcher, a Python program too, has just shown the error of the same file."""
    reported = os.environ.get("ITTTRACE_BROKEN_SITE")
    if not reported or sys.version_info < (3, 9):
        return False
    spec = sys.modules["_frozen_importlib_external"].PathFinder.find_spec("sitecustomize")
    return spec is not None and reported == str(os.getppid()) + ":" + spec.origin


def _run_the_users_own():  # type: () -> None
    """This file hides it. If there is none, the ImportError tells `site` just that."""
    try:
        __import__("sitecustomize")
    except Exception:
        if _launcher_has_reported():
            raise ImportError(name="sitecustomize")  # noqa: B904
        raise


try:
    _start()
    _this = sys.modules.pop("sitecustomize")  # Python 2 needs this module kept alive
    _run_the_users_own()
except KeyboardInterrupt:
    # Python would call this a fatal error, with a traceback through our files.
    if os.name == "nt":
        os._exit(0xC000013A - 2**32)  # STATUS_CONTROL_C_EXIT
    import signal

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.kill(os.getpid(), signal.SIGINT)
