"""The installed OpenVINO: its module, its Core, its devices and its exceptions."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

from itttrace.errors import Error, Unavailable
from itttrace.graph.suggestions import nearest

# Older releases know only the second.
TELEMETRY_OFF = {"OPENVINO_TELEMETRY_OPTOUT": "1", "CI": "true"}
NEED_MEMBERS = ("HETERO", "MULTI", "BATCH")
VIRTUAL = ("AUTO", *NEED_MEMBERS)
# AUTO is made for lists with absent devices, and "-GPU" rules one out.
OPTIONAL_IN_AUTO = re.compile(r"-?(CPU|GPU|NPU)(\.\d+)?")
MEMBER_COUNT = re.compile(r"\(\d+\)")  # as in BATCH:GPU(4)
# The lines of an OpenVINO exception that only say where in its sources it was thrown.
WHEREABOUTS = re.compile(
    r"(Exception from|Check '.*' failed at) \S+:\d+:?"
    r"|While validating .*? with friendly_name '.*?':"
)
LONGEST_REASON = 300


@cache
def openvino() -> Any:
    """The module, imported without sending a usage event."""
    try:
        with _environment(TELEMETRY_OFF):
            import openvino
    except (ImportError, OSError) as error:
        raise Unavailable(f"OpenVINO cannot be imported ({error}): pip install openvino") from None
    return openvino


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


@cache
def core() -> Any:
    return openvino().Core()


def reason(error: Exception) -> str:
    """What an OpenVINO exception says, in one short line."""
    words = WHEREABOUTS.sub("", str(error)).split()
    text = " ".join(words).rstrip(". ")
    if len(text) > LONGEST_REASON:
        return text[:LONGEST_REASON] + "…"
    return text


def check_device(device: str) -> None:
    """Refuse a device string, such as HETERO:GPU,CPU, that names a device which is not here."""
    present = list(core().available_devices)
    if device in NEED_MEMBERS:
        example = f"{device}:{','.join(present)}"
        raise Error(f"{device} needs its devices in order of preference, as in {example}")
    scheme, colon, members = device.partition(":")
    if not colon:
        _check_present(device, present)
        return
    if scheme not in VIRTUAL:
        meant = nearest(scheme, VIRTUAL)
        raise Error(f"{scheme!r} is no way to combine devices: the nearest are {meant}")
    for name in MEMBER_COUNT.sub("", members).split(","):
        optional = scheme == "AUTO" and OPTIONAL_IN_AUTO.fullmatch(name)
        if not optional:
            _check_present(name, present)


def _check_present(name: str, present: list[str]) -> None:
    spellings = {"AUTO"}
    for device in present:
        family = device.partition(".")[0]
        spellings |= {device, family, f"{device}.0"}
    if name not in spellings:
        choices = nearest(name, [*present, "AUTO"], most=8)
        raise Error(f"there is no device {name!r} here: choose from {choices}")
