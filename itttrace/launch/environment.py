"""The environment that makes a Python child load the probe."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
BOOT = os.path.join(PACKAGE, "probe", "boot")


def with_probe(env: Mapping[str, str], facts: str | os.PathLike[str]) -> dict[str, str]:
    paths = [BOOT]
    if inherited := env.get("PYTHONPATH"):
        paths += [entry for entry in inherited.split(os.pathsep) if entry != BOOT]
    return {**env, "PYTHONPATH": os.pathsep.join(paths), "ITTTRACE_FACTS": os.path.abspath(facts)}
