"""The flags that add files to a result: models and power logs, each with settings of its own."""

from __future__ import annotations

import argparse
from typing import Any, NamedTuple

from itttrace.errors import Error

# The keyword of each setting of `itttrace.load`, and that of the files which it is about.
SETTINGS = {"shape": "model", "power_offset": "power_log", "power_timezone": "power_log"}


class _Given(NamedTuple):
    value: object
    files_before: int


class _Setting(argparse.Action):
    """Notes after which file each value stood."""

    def __call__(self, parser: Any, args: Any, value: object, flag: str | None = None) -> None:
        files = getattr(args, SETTINGS[self.dest])
        setattr(args, self.dest, [*getattr(args, self.dest), _Given(value, len(files))])


def configure(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "adding to the result", "Repeat --model or --power-log for several, each with its settings."
    )

    def add_file(flag: str, help: str) -> None:
        group.add_argument(flag, action="append", default=[], metavar="FILE", help=help)

    def add_setting(flag: str, metavar: str, help: str, type: type = str) -> None:
        group.add_argument(flag, action=_Setting, default=[], type=type, metavar=metavar, help=help)

    add_file("--model", "the model of a program that bypasses the Python API")
    add_setting("--shape", "SHAPES", "its input shapes, as in data[1,3,224,224],mask[1,128]")
    add_file("--power-log", "a log of Intel PCM, turbostat or a power meter")
    add_setting("--power-offset", "SECONDS", "how long after the run it began", float)
    add_setting("--power-timezone", "ZONE", "of the log's clock: Europe/Berlin, +02:00")


def keywords(args: argparse.Namespace) -> dict[str, Any]:
    """For `itttrace.load`."""
    settings = {setting: tuple(_for_each_file(args, setting)) for setting in SETTINGS}
    return {"model": tuple(args.model), "power_log": tuple(args.power_log), **settings}


def _for_each_file(args: argparse.Namespace, setting: str) -> list[object]:
    """As many values as files go in their order. Otherwise each is for the file that it follows."""
    given: list[_Given] = getattr(args, setting)
    files = getattr(args, SETTINGS[setting])
    flag = _flag(setting)
    file_flag = _flag(SETTINGS[setting])
    if given and not files:
        raise Error(f"{flag} is about a {file_flag}: add {file_flag} FILE, or leave it out")
    if len(given) == len(files):
        return [each.value for each in given]

    values: list[object] = [None] * len(files)
    for value, files_before in given:
        position = max(files_before - 1, 0)
        if values[position] not in (None, value):
            raise Error(f"{files[position]} has more than one {flag}: give each {file_flag} one")
        values[position] = value
    return values


def _flag(keyword: str) -> str:
    return f"--{keyword.replace('_', '-')}"
