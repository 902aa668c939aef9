"""Runs inside the traced process: boot/sitecustomize.py loads this folder through private.py.

That may be another environment than itttrace's. So the probe imports only the standard library,
ittapi and, by relative imports, itself, and it touches OpenVINO only after the program has
imported it.

The program comes first:
- The probe runs none of the program's code. It looks at the program's objects through passive.py,
  and calls OpenVINO through native.py.
- It uses nothing that the program can patch, or that is gone at exit: see private.py.
- It never waits for another request: see `Compiled.runtime_graph`.
- It swallows no exception but its own: see errors.py.
"""
