"""`system` is linux.py or windows.py, which offer the same names."""

import sys

if sys.platform == "win32":
    from itttrace.monitor.stacks import windows as system
else:
    from itttrace.monitor.stacks import linux as system

__all__ = ["system"]
