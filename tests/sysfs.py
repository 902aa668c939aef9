"""A constructed sysfs, after the kernel's documentation, for ITTTRACE_SYSFS."""

import threading
import time
from contextlib import contextmanager


def write(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name("draft")
        draft.write_text(f"{content}\n")
        draft.replace(path)


def zone(key, name, energy_uj=0, wrap=262_143_328_850):
    files = {"name": name, "energy_uj": energy_uj, "max_energy_range_uj": wrap}
    return {f"class/powercap/{key}/{file}": content for file, content in files.items()}


@contextmanager
def drawing(root, watts, wrap):
    """Keep each counter file of `watts` advancing at its power, and wrapping at `wrap` µJ."""
    stop = threading.Event()

    def update():
        now = time.monotonic()
        write(root, {name: int(now * power * 1e6) % wrap for name, power in watts.items()})

    def advance():
        while not stop.wait(0.002):
            update()

    update()
    thread = threading.Thread(target=advance)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
