"""One line of `itttrace doctor`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Check:
    subject: str
    ok: bool
    detail: str
    fix: str = ""  # what to do when it is not ok
