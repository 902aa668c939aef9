"""Starts the program: its environment, the collector or VTune, and the sampling of power and memory."""
