"""The environment that makes a Python child load the probe."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

BOOT = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "probe", "boot")


def with_probe(env: Mapping[str, str], facts: str | os.PathLike[str]) -> dict[str, str]:
    paths = env["PYTHONPATH"].split(os.pathsep) if env.get("PYTHONPATH") else []
    path = os.pathsep.join([BOOT, *(entry for entry in paths if entry != BOOT)])
    return {**env, "PYTHONPATH": path, "ITTTRACE_FACTS": os.path.abspath(facts)}
