"""ITT clients other than OpenVINO: `itt_clients.py SCENARIO`."""

import os
import sys
import threading
import time


def ittapi_calls():
    import ittapi

    ittapi.thread_set_name("leader")
    with ittapi.task("outer", domain="mine"):
        time.sleep(0.02)
        with ittapi.task("inner", domain="mine"):
            time.sleep(0.03)
    first = ittapi.overlapped_task("first", domain="mine")
    second = ittapi.overlapped_task("second", domain="mine")
    first.begin()
    second.begin()
    first.end()
    closer = threading.Thread(target=second.end)
    closer.start()
    closer.join()
    with ittapi.event("flash"):
        ittapi.pause()
        with ittapi.task("hidden", domain="mine"):
            time.sleep(0.02)
        ittapi.resume()


def pyitt_calls():
    import pyitt

    counter = pyitt.counter("depth", domain="mine")
    for _ in range(3):
        with pyitt.frame(domain="video"), pyitt.task("decode", domain="mine"):
            counter.inc(2)
    counter.dec(1)
    counter.set(40)


def pytorch():
    import torch

    with torch.autograd.profiler.emit_itt():
        for _ in range(4):
            torch.mm(torch.ones(8, 8), torch.ones(8, 8))


def many_threads():
    import ittapi

    def work():
        with ittapi.task("brief", domain="mine"):
            pass

    def held():
        with open("/proc/self/maps") as maps:
            mappings = sum(".itt" in line for line in maps)
        return {"descriptors": len(os.listdir("/proc/self/fd")), "mappings": mappings}

    def threads():
        return len(os.listdir("/proc/self/task"))

    work()
    before = held()
    threads_before = threads()
    for _ in range(1000):
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
    while threads() > threads_before:  # `join` returns before a thread's destructors have run
        time.sleep(0.01)
    assert held() == before, (before, held())


def flood(count):
    import ittapi.native as itt

    domain = itt.Domain("mine")
    name = itt.StringHandle("tick")
    for _ in range(int(count)):
        itt.task_begin(domain, name)
        itt.task_end(domain)
    print("finished")


scenario, *arguments = sys.argv[1:]
globals()[scenario](*arguments)
