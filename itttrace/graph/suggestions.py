"""What a user may have meant by a name that does not exist."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import get_close_matches


def nearest(name: str, names: Sequence[str], most: int = 3) -> str:
    """The likeliest of `names`, joined by commas: those that contain `name`, then similar ones."""
    wanted = name.lower()
    spelling = {known.lower(): known for known in names}
    containing = [known for known in spelling if wanted in known]
    similar = get_close_matches(wanted, spelling, most, cutoff=0)
    likeliest = list(dict.fromkeys(containing + similar))[:most]
    return ", ".join(spelling[known] for known in likeliest)
