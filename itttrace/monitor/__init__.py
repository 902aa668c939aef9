"""Watches the program from outside: the machine's sensors, and the program's processes."""
