"""Finds out what this machine and this OpenVINO can measure, and how fast the machine is."""
