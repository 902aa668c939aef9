"""Starts the program with the probe and a collector, and stays with it to its end."""
