"""Work on a thread of the launcher, which may fail without harm to the program."""

from __future__ import annotations

import threading
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def start(name: str, work: Callable[[], None]) -> threading.Thread | None:
    """None at the limit of threads. After any failure, the reader says where the samples stop."""

    def run() -> None:
        with suppress(Exception):  # such as a full disk
            work()

    thread = threading.Thread(target=run, name=name, daemon=True)
    try:
        thread.start()
    except RuntimeError:
        return None
    return thread
