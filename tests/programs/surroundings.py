"""Prints what a script can see of how it was started, and exits with 7."""

import os
import sys

import openvino  # noqa: F401

print(sys.argv, sys.flags)
print(__name__, __file__, __spec__ and __spec__.name)
print(sys.path, os.getcwd())
print(sys.stdin.read())
print(sorted(vars(sys.modules["__main__"])))
print(len(os.listdir("/proc/self/fd")))
sys.exit(7)
