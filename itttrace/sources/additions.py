"""The files that `itttrace.load` adds to a result: one or several, each with its own settings."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from typing import Any

from itttrace.errors import Error
from itttrace.trace import Trace

StrPath = str | PathLike[str]
Files = StrPath | Sequence[StrPath] | None
Texts = str | Sequence[str | None] | None
Numbers = float | Sequence[float | None] | None


def add_models(trace: Trace, model: Files, shape: Texts) -> None:
    paths = _listed(model)
    shapes = _for_each(paths, "model", _listed(shape), "shape")
    for path, its_shape in zip(paths, shapes, strict=True):
        from itttrace.sources import model_file  # slow to import

        model_file.attach(trace, path, its_shape)


def add_power_logs(trace: Trace, log: Files, offset: Numbers, timezone: Texts) -> None:
    paths = _listed(log)
    offsets = _for_each(paths, "power_log", _listed(offset), "power_offset")
    timezones = _for_each(paths, "power_log", _listed(timezone), "power_timezone")
    for path, its_offset, its_timezone in zip(paths, offsets, timezones, strict=True):
        from itttrace.sources import power  # slow to import

        power.attach(trace, path, its_offset, its_timezone)


def _listed(given: object) -> list[Any]:
    if given is None:
        return []
    if isinstance(given, list | tuple):
        return list(given)
    return [given]


def _for_each(paths: list[StrPath], file: str, values: list[Any], setting: str) -> list[Any]:
    if not values:
        return [None] * len(paths)
    if not paths:
        raise Error(f"{setting} is about a {file}: give {file} too, or leave it out")
    if len(values) != len(paths):
        raise Error(f"{setting} needs one value, or None, for each {file}: {len(paths)} in all")
    return values
