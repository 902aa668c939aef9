"""What a sampling profiler saw."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass
class Profile:
    """Sampled functions and call stacks. Empty for inputs that hold none."""
