"""Traced or not, OpenVINO aborts if a worker lets go of a callback while Python is exiting."""

import atexit
import functools
import gc
import time
import weakref


def release(held):
    """Wait until the callback behind a weak reference is gone."""
    while held():
        gc.collect()
        time.sleep(0.01)


def released_before_exit(function):
    """`function`, as the callback of a queue that the program drops."""
    callback = functools.partial(function)
    atexit.register(release, weakref.ref(callback))
    return callback
