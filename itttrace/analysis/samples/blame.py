"""Which function a Python stack is blamed on: the step of the program that it is part of.

A *driver* runs the program: a module's body, `main`, and whatever was seen to call OpenVINO,
however indirectly. To name it would say nothing, so the blame goes to what it calls:

- the outermost function of the user's, with all its helpers and libraries: `nms`, not `iou`;
- failing that, an import or a library's function, at the line that calls it: `numpy.hstack`;
- failing that, the driver's own line. Native code, such as `cv2.resize`, has no frame to name.

A driver need not be the user's, so a program that is installed as a package has steps too.
"""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum, auto
from pathlib import PureWindowsPath
from typing import NamedTuple

from itttrace.trace.python_stacks import NO_CALLER, Origin, PythonFrame

ALWAYS_DRIVERS = {"<module>", "main"}
# Parts of the function around them, and what decorators put in front of one.
NAMELESS = {"<genexpr>", "<listcomp>", "<dictcomp>", "<setcomp>", "<lambda>", "wrapper", "wrapped"}


class Role(Enum):
    DRIVER = auto()
    STEP = auto()  # a function of the user's
    LIBRARY_CALL = auto()
    IMPORT = auto()
    TRACED_CALL = auto()  # or the probe's own work: both are measured, and need no blame


class Blame(NamedTuple):
    role: Role
    name: str
    file: str
    line: int

    @property
    def whole(self) -> Blame:
        """What its time is summed under. A step is one thing, but each line of a driver is one."""
        if self.role is Role.STEP:
            return self._replace(line=0)
        return self


class _Function(NamedTuple):
    name: str
    file: str


UNNAMED_IMPORT = "import"  # the module is being looked for, or is native


def blames(frames: list[PythonFrame]) -> list[Blame]:
    """For the stack that ends in each frame."""
    drivers = _drivers(frames)
    found: list[Blame] = []
    for frame in frames:
        is_driver = frame.function in ALWAYS_DRIVERS or _function(frame) in drivers
        if frame.caller == NO_CALLER:
            found.append(_own(frame, is_driver))
        else:
            found.append(_beneath(found[frame.caller], frame, is_driver))
    return found


def label(name: str, file: str, line: int) -> str:
    """Such as "nms (video.py:16)"."""
    return f"{name} ({PureWindowsPath(file).name}:{line})"  # which takes either slash


def _beneath(above: Blame, frame: PythonFrame, is_driver: bool) -> Blame:
    if above.role is Role.IMPORT:
        return _in_import(above, frame)
    if frame.origin is Origin.PROBE:
        return _own(frame, is_driver)
    if above.role is Role.STEP:
        return above
    if frame.origin is Origin.USER:
        if frame.function in NAMELESS and above.role is Role.DRIVER and above.file == frame.file:
            return above._replace(line=frame.line)
        return _own(frame, is_driver)  # also where a library or OpenVINO calls back
    if above.role is not Role.DRIVER:
        return above
    if frame.origin is Origin.IMPORT:
        return above._replace(role=Role.IMPORT, name=UNNAMED_IMPORT)
    if frame.function in NAMELESS:
        return above
    if is_driver:
        return _own(frame, is_driver)
    return above._replace(role=Role.LIBRARY_CALL, name=_name(frame))


def _own(frame: PythonFrame, is_driver: bool) -> Blame:
    return Blame(_role(frame, is_driver), _name(frame), frame.file, frame.line)


def _role(frame: PythonFrame, is_driver: bool) -> Role:
    if frame.origin is Origin.PROBE:
        return Role.TRACED_CALL
    if is_driver or frame.function in NAMELESS:
        return Role.DRIVER
    if frame.origin is Origin.USER:
        return Role.STEP
    return Role.LIBRARY_CALL


def _in_import(above: Blame, frame: PythonFrame) -> Blame:
    if above.name == UNNAMED_IMPORT and frame.function == "<module>":
        return above._replace(name=f"import {_package(frame)}")
    return above


def _name(frame: PythonFrame) -> str:
    if frame.origin is Origin.USER or not frame.module:
        return frame.function
    return f"{_package(frame)}.{frame.function}"


def _package(frame: PythonFrame) -> str:
    return frame.module.partition(".")[0]


def _function(frame: PythonFrame) -> _Function:
    return _Function(frame.function, frame.file)


def _drivers(frames: list[PythonFrame]) -> set[_Function]:
    drivers: set[_Function] = set()
    for frame in frames:
        if frame.origin is not Origin.PROBE:
            continue
        callers = list(_callers(frames, frame))
        # The probe also has a hand in imports.
        if not any(caller.origin is Origin.IMPORT for caller in callers):
            drivers.update(map(_function, callers))
    return drivers


def _callers(frames: list[PythonFrame], frame: PythonFrame) -> Iterator[PythonFrame]:
    while frame.caller != NO_CALLER:
        frame = frames[frame.caller]
        yield frame
