"""The first code of a traced interpreter. Any Python may inherit it, so the syntax stays plain."""

import os
import sys


def _start():  # type: () -> None
    here = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    if sys.version_info >= (3, 9):  # noqa: UP036
        probe = sys.modules["_itttrace_probe"] = type(sys)("_itttrace_probe")
        probe.__path__ = [os.path.dirname(here)]
        __import__("_itttrace_probe.hook").hook.install()


_start()

# This file hides the user's own sitecustomize, which must still run.
# Python 2 needs this module kept alive.
_this = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError as _error:
    if getattr(_error, "name", "sitecustomize") != "sitecustomize":
        raise
finally:
    sys.modules.setdefault("sitecustomize", _this)
