"""Runs inside the traced process, as `_itttrace_probe`: boot/sitecustomize.py loads this folder.

That may be another environment than itttrace's. So the probe imports only the standard library,
ittapi and, by relative imports, itself, and it touches OpenVINO only after the program has
imported it.
"""
