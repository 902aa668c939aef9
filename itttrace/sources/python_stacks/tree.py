"""One call tree for all segments, and whose code each file is."""

from __future__ import annotations

import re
import sys
from typing import NamedTuple

from itttrace.trace.python_stacks import NO_CALLER, Origin, PythonFrame

MAIN = "__main__"
TOP_LEVEL = "<module>"
RUNNER = "runpy"  # what `python -m` runs its module with
IMPORTERS = ("importlib._bootstrap", "importlib._bootstrap_external", "zipimport")
FROZEN = re.compile(r"<frozen (?P<module>.+)>")
INSTALLED = re.compile(r".*/(?:(?:site|dist)-packages|lib(?:64)?/python\d\.\d+t?)/(?P<inside>.+)")
WINDOWS_STANDARD = re.compile(r"[A-Za-z]:.*/[Ll]ib/(?P<inside>(?P<top>\w+).*)")


class SourceFile(NamedTuple):
    path: str
    module: str
    origin: Origin


def source_file(path: str, package: str, probe_folder: str) -> SourceFile:
    if path.startswith(probe_folder):
        inside = _slashed(path.removeprefix(probe_folder))
        return SourceFile(path, _dotted(f"itttrace/probe/{inside}"), Origin.PROBE)
    if frozen := FROZEN.fullmatch(path):
        return _of_library(path, frozen["module"])
    slashed = _slashed(path)
    if installed := INSTALLED.fullmatch(slashed):
        return _of_library(path, _dotted(installed["inside"]))
    standard = WINDOWS_STANDARD.fullmatch(slashed)
    if standard and standard["top"] in sys.stdlib_module_names:
        return _of_library(path, _dotted(standard["inside"]))
    _, _, name = slashed.rpartition("/")
    return SourceFile(path, _dotted(f"{package}/{name}"), Origin.USER)


def is_torn(function: str, line: int) -> bool:
    """A frame that changed as it was read has any name, and line 0. Only a module starts there."""
    return line == 0 and function != TOP_LEVEL


def _of_library(path: str, module: str) -> SourceFile:
    return SourceFile(path, module, Origin.IMPORT if module in IMPORTERS else Origin.LIBRARY)


def _slashed(path: str) -> str:
    return path.replace("\\", "/")


def _dotted(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__").strip("/").replace("/", ".")


class CallTree:
    def __init__(self) -> None:
        self.frames: list[PythonFrame] = []
        self._rows: dict[tuple[str, str, int, int], int] = {}
        self._scripts: set[str] = set()  # the files that ran as __main__

    def add(self, function: str, file: SourceFile, line: int, caller: int) -> int:
        key = (function, file.path, line, caller)
        if key not in self._rows:
            self._rows[key] = len(self.frames)
            self.frames.append(self._frame(function, file, line, caller))
        return self._rows[key]

    def is_under_main(self, row: int) -> bool:
        """Only the main thread starts at a script's top level."""
        if row == NO_CALLER:
            return False
        while self.frames[row].caller != NO_CALLER:
            row = self.frames[row].caller
        root = self.frames[row]
        return root.function == TOP_LEVEL or root.module == RUNNER

    def named_frames(self) -> list[PythonFrame]:
        """Another thread may be seen in the script before the main thread is."""
        return [
            frame._replace(module=MAIN) if self._is_of_script(frame) else frame
            for frame in self.frames
        ]

    def _frame(self, function: str, file: SourceFile, line: int, caller: int) -> PythonFrame:
        is_started = caller == NO_CALLER or self.frames[caller].module == RUNNER
        if function == TOP_LEVEL and is_started:
            self._scripts.add(file.path)
        origin = self._origin(file, caller)
        return PythonFrame(function, file.path, line, file.module, origin, caller)

    def _origin(self, file: SourceFile, caller: int) -> Origin:
        """Code without a file that a library runs, such as a named tuple's, is the library's."""
        is_generated = file.origin is Origin.USER and file.path.startswith("<")
        if is_generated and caller != NO_CALLER and self.frames[caller].origin is not Origin.USER:
            return Origin.LIBRARY
        return file.origin

    def _is_of_script(self, frame: PythonFrame) -> bool:
        return frame.file in self._scripts and frame.origin is Origin.USER
