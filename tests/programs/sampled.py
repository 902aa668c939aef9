"""Programs whose Python stacks are known: `sampled.py FUNCTION [ARGS]` runs one."""

import ctypes
import json
import multiprocessing
import os
import shlex
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

SAMPLING_THREADS = 3  # py-spy starts its last, which waits for Ctrl+C, once it has attached
PR_SET_DUMPABLE = 4
SECRET = "a value that no stack may hold"


def sampler():
    """The pid of the py-spy that samples this process, if one does yet."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            arguments = (process / "cmdline").read_bytes().split(b"\0")
            is_ours = b"--pid=%d" % os.getpid() in arguments
            if is_ours and len(os.listdir(process / "task")) >= SAMPLING_THREADS:
                return int(process.name)
    return None


def wait_for_sampler():
    while not (pid := sampler()):
        time.sleep(0.05)
    return pid


def spin(seconds, held=SECRET):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        pass


def say(**facts):
    facts.update(pid=os.getpid(), tid=threading.get_native_id())
    os.write(1, f"{json.dumps(facts)}\n".encode())


def work(name="main"):
    wait_for_sampler()
    spin(0.4)
    say(name=name)


def family():
    again = [sys.executable, __file__, "work"]
    workers = [
        multiprocessing.get_context("fork").Process(target=work, args=["fork"]),
        multiprocessing.get_context("fork").Process(target=work, args=["second fork"]),
        multiprocessing.get_context("spawn").Process(target=work, args=["spawn"]),
        threading.Thread(target=work, args=["thread"], name="helper"),
    ]
    for worker in workers:
        worker.start()
    subprocess.run([*again, "subprocess"], check=True)
    subprocess.run(["sh", "-c", f"sleep 0.1; exec {shlex.join([*again, 'shell'])}"], check=True)
    for worker in workers:
        worker.join()


def replaced():
    work("before")
    os.execv(sys.executable, [sys.executable, __file__, "after_exec"])


def after_exec():
    """The first py-spy may still be there, and must not be taken for the second."""
    stored = Path(os.environ["ITTTRACE_FACTS"]).with_name("stacks.jsonl")
    while b'"ended"' not in stored.read_bytes():
        time.sleep(0.05)
    work("after")


def tick():
    time.sleep(0.03)


def tock():
    time.sleep(0.03)


def alternate():
    import ittapi

    wait_for_sampler()
    for _ in range(15):
        for step in (tick, tock):
            with ittapi.task(step.__name__, domain="app"):
                step()


def three_alternating():
    workers = [multiprocessing.get_context("fork").Process(target=alternate) for _ in range(3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def nap_for_ever():
    while True:
        time.sleep(0.1)


def short_lived():
    time.sleep(0.3)


def threads():
    """One that ends early, one that only sleeps, and one that waits for work."""
    wait_for_sampler()
    threading.Thread(target=nap_for_ever, daemon=True, name="napper").start()
    threading.Thread(target=threading.Event().wait, daemon=True, name="waiter").start()
    early = threading.Thread(target=short_lived, name="early")
    early.start()
    early.join()
    ended_ns = time.perf_counter_ns() - int(os.environ["ITTTRACE_ORIGIN_NS"])
    spin(2)
    say(ended_ns=ended_ns)


def paused():
    import ittapi

    with ittapi.task("before", domain="app"):
        work()
    ittapi.pause()
    spin(0.4)
    ittapi.resume()


def killed():
    work()
    os.kill(os.getpid(), signal.SIGKILL)


def held():
    """Until its input ends, or Ctrl+C, after which it works on."""
    spy = wait_for_sampler()
    try:
        say(spy=spy)
        sys.stdin.read()
    except KeyboardInterrupt:
        spin(0.4)


def guarded():
    """Becomes a process that only the privileged may read, until the launcher has given up."""
    ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)
    if child := os.fork():
        os.waitpid(child, 0)
        return
    stored = Path(os.environ["ITTTRACE_FACTS"]).with_name("stacks.jsonl")
    given_up = f'"failed","pid":{os.getpid()},'
    while not stored.exists() or given_up not in stored.read_text():
        time.sleep(0.05)
    say()


if __name__ == "__main__":
    name, *arguments = sys.argv[1:]
    globals()[name](*arguments)
