"""Prints what a script can see of how it was started, and exits with 7."""

import os
import sys

import openvino  # noqa: F401

print(sys.argv, __name__, __file__, __spec__ and __spec__.name, sys.path, os.getcwd(), sys.flags, sep="\n")
print(sys.stdin.read(), sorted(vars(sys.modules["__main__"])), len(os.listdir("/proc/self/fd")))
sys.exit(7)
