"""Things that the user asks for by name and with options, such as tables and plots."""

from __future__ import annotations

import importlib
import inspect
from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

from itttrace.errors import Error

T = TypeVar("T")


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
        for option in options:
            if option not in accepted:
                raise UnknownOption(f"the {self._noun} {name}", option, accepted)
        return function(subject, **options)

    def _function(self, name: str) -> Callable[..., T]:
        if name not in self.names:
            raise Error(f"there is no {self._noun} {name!r}: choose from {', '.join(self.names)}")
        module = importlib.import_module(f"{self._package}.{name}")
        function: Callable[..., T] = getattr(module, name)
        return function
