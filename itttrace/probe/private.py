"""Loads the probe's modules out of the program's reach, before its first line.

They are not in `sys.modules`, where freezegun and pyfakefs look for things to replace and Python
for modules to wipe at exit. They have their own copy of the builtins, and their `import time` gives
a copy too, so no patch reaches them.

A copy shields only functions written in C. Those in Python, as in `os.path`, `json` and
`contextlib`, still use the program's modules: the probe does not call them once it is loaded.
"""

import builtins
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType
    from typing import Any

_builtins = dict(vars(builtins))
globals()["__builtins__"] = _builtins

PACKAGE = "_itttrace_probe"
FOLDER = os.path.dirname(__file__) + os.sep

_Module = type(sys)
_Loader: "Any" = type(globals()["__loader__"])
_import_shared = builtins.__import__
_package = _Module(PACKAGE)


def load(name: str) -> "Any":
    """A module of this folder."""
    if name not in vars(_package):
        module = _Module(f"{PACKAGE}.{name}")
        path = f"{FOLDER}{name}.py"
        vars(module).update(__file__=path, __builtins__=_builtins)
        exec(_Loader(name, path).get_code(name), vars(module))
        vars(_package).setdefault(name, module)
    return getattr(_package, name)


def _copy(name: str) -> "ModuleType":
    copy = _Module(name)
    vars(copy).update(vars(_import_shared(name)))
    return copy


def _import(
    name: str,
    globals: "Any" = None,
    locals: "Any" = None,
    fromlist: "Sequence[str]" = (),
    level: int = 0,
) -> "Any":
    if level == 0:
        return _copies.get(name) or _import_shared(name, globals, locals, fromlist)
    if name:
        return load(name)
    for module in fromlist:
        load(module)
    return _package


_copies = {name: _copy(name) for name in ("os", "time", "_thread", "_signal")}
vars(_copies["os"])["environ"] = dict(os.environ)
_builtins["__import__"] = _import
