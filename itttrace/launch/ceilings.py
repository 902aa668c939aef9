"""This machine's ceilings for the roofline, as `doctor --calibrate` keeps them for later runs."""

from __future__ import annotations

import json
import os
import sys

import platformdirs

from itttrace.errors import Error
from itttrace.launch.manifest import machine, replace_json

ABSURD = 1e12  # no true ceiling comes near it
# What reading an absent or damaged file may raise.
UNUSABLE = (OSError, ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError)


def stored() -> dict[str, float]:
    """Empty unless they were measured with this CPU and this many of its cores."""
    try:
        with open(_path(), encoding="utf-8") as file:
            kept = json.load(file)
        if kept["machine"] != _identity():
            return {}
        ceilings = {str(name): float(value) for name, value in kept["ceilings"].items()}
    except UNUSABLE:
        return {}
    if not all(0 < value < ABSURD for value in ceilings.values()):
        return {}
    return ceilings


def keep(ceilings: dict[str, float]) -> None:
    path = _path()
    content = {"machine": _identity(), "ceilings": ceilings}
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        replace_json(path, content, draft=f"{path}.{os.getpid()}")
    except OSError as error:
        cause = f"cannot keep the ceilings in {path}: {error.strerror}"
        raise Error(f"{cause}; set XDG_CACHE_HOME" if sys.platform == "linux" else cause) from None


def _identity() -> list[str]:
    here = machine()
    return [here["cpu"], here["cores"]]


def _path() -> str:
    cache = platformdirs.user_cache_dir("itttrace", appauthor=False, opinion=False)
    return os.path.join(cache, "calibration.json")
