"""What the program used of the machine: its counters, energy and memory."""
