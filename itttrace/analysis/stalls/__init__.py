"""Calls and gaps between calls that took unusually long, and the evidence for why."""
