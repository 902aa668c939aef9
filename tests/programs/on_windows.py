"""`on_windows.py FUNCTION [ARGS]`: programs for the tests of Windows' consoles and stacks."""

import ctypes
import json
import multiprocessing
import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

CTRL_C = 0
HUNG_SECONDS = 600


def say(**facts):
    facts.update(pid=os.getpid(), tid=threading.get_native_id())
    os.write(1, f"{json.dumps(facts)}\n".encode())


def sampler():
    """The py-spy that has attached to this process: it then starts its third thread."""
    while not Path(os.environ["ITTTRACE_FACTS"]).with_name("stacks.jsonl").exists():
        time.sleep(0.05)
    while True:
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if f"--pid={os.getpid()}" in process.cmdline() and process.num_threads() >= 3:
                    return pid
        time.sleep(0.2)


def spin():
    end = time.process_time() + 0.5
    while time.process_time() < end:
        pass


def work():
    sampler()
    spin()
    say()


def family():
    workers = [multiprocessing.Process(target=work), threading.Thread(target=work)]
    for worker in workers:
        worker.start()
    work()
    for worker in workers:
        worker.join()


def held():
    """Until Ctrl+C, after which it works on, and ends as Python does."""
    try:
        say(spy=sampler())
        for _ in range(HUNG_SECONDS * 10):
            time.sleep(0.1)
    finally:
        spin()


def press_ctrl_c(pid):
    """In the console of that process."""
    kernel = ctypes.WinDLL("kernel32")
    kernel.FreeConsole()
    assert kernel.AttachConsole(int(pid))
    kernel.SetConsoleCtrlHandler(None, True)
    assert kernel.GenerateConsoleCtrlEvent(CTRL_C, 0)


if __name__ == "__main__":
    name, *arguments = sys.argv[1:]
    globals()[name](*arguments)
