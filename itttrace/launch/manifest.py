"""run.json: written before the program starts, and replaced whole as more becomes known."""

from __future__ import annotations

import json
import os

from itttrace import __version__, layout


class Manifest:
    def __init__(self, directory: str) -> None:
        self.path = os.path.join(directory, layout.MANIFEST)
        self.fields: dict[str, object] = {"format_version": layout.FORMAT_VERSION, "itttrace": __version__}

    def write(self, **fields: object) -> None:
        self.fields.update(fields)
        with open(f"{self.path}.new", "w", encoding="utf-8") as file:
            json.dump(self.fields, file, indent=2)
        os.replace(file.name, self.path)


def machine() -> dict[str, str]:
    import platform

    cpu = platform.processor() if platform.system() != "Linux" else platform.machine()
    if os.path.exists("/proc/cpuinfo"):
        with open("/proc/cpuinfo", encoding="utf-8", errors="replace") as lines:
            cpu = next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), cpu)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return {"host": platform.node(), "os": f"{platform.system()} {platform.release()}", "cpu": cpu, "cores": str(cores)}
