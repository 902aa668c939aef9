"""Things that the user asks for by name and with options, such as tables and plots."""

from __future__ import annotations

import importlib
import inspect
from collections.abc import Callable, Iterable
from numbers import Integral, Real
from typing import Any, Generic, TypeVar

from itttrace.errors import Error

T = TypeVar("T")

TEXT = (str, "a string")
TIME = (Real, "a number of nanoseconds")
WHOLE_NUMBER = (Integral, "a whole number")
OPTION_TYPES: dict[str, tuple[type, str]] = {
    "by": TEXT,
    "model": TEXT,
    "name": TEXT,
    "start_ns": TIME,
    "end_ns": TIME,
    "index": WHOLE_NUMBER,
    "top": WHOLE_NUMBER,
}


class UnknownOption(Error):
    """Keeps its parts, so that the command line can name its flag in place of the option."""

    def __init__(self, subject: str, option: str, accepted: list[str]) -> None:
        takes = ", ".join(accepted) or "none"
        super().__init__(f"{subject} has no option {option!r}: it takes {takes}")
        self.subject = subject
        self.option = option


class Registry(Generic[T]):
    """Each name is a module of a package, imported when used, with a function of that name."""

    def __init__(self, noun: str, package: str, names: Iterable[str]) -> None:
        self.names = tuple(names)
        self._noun = noun
        self._package = package

    def build(self, name: str, subject: object, /, **options: Any) -> T:
        """Call the function. Its parameters after the first are the options."""
        function = self._function(name)
        accepted = list(inspect.signature(function).parameters)[1:]
        for option, value in options.items():
            if option not in accepted:
                raise UnknownOption(f"the {self._noun} {name}", option, accepted)
            check_type(option, value)
        return function(subject, **options)

    def _function(self, name: str) -> Callable[..., T]:
        if name not in self.names:
            raise Error(f"there is no {self._noun} {name!r}: choose from {', '.join(self.names)}")
        module = importlib.import_module(f"{self._package}.{name}")
        function: Callable[..., T] = getattr(module, name)
        return function


def check_type(option: str, value: object) -> None:
    if value is None or option not in OPTION_TYPES:
        return
    expected, description = OPTION_TYPES[option]
    if not isinstance(value, expected):
        raise Error(f"{option} is {description}, and cannot be {value!r}")
