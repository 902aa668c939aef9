"""Prints the name of each SIGINT and SIGUSR1 that it gets, until its input is closed."""

import os
import select
import signal
import sys

import openvino  # noqa: F401 - which attaches the probe

# Python writes a byte here for each signal, even where it would run the handler only once.
arrivals, wakeup = os.pipe2(os.O_NONBLOCK)
signal.set_wakeup_fd(wakeup)
for number in (signal.SIGINT, signal.SIGUSR1):
    signal.signal(number, lambda *_: None)

print("ready", flush=True)
while True:
    readable, _, _ = select.select([arrivals, sys.stdin], [], [])
    if arrivals not in readable:
        break
    (number,) = os.read(arrivals, 1)
    print(signal.Signals(number).name, flush=True)
