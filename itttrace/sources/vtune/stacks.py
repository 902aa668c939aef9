"""The call stacks in a VTune database, which is a tree of call sites."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np

from itttrace.sources.vtune.database import Database, lookup
from itttrace.trace.samples import Profile
from itttrace.trace.spans import Ints

NOWHERE = "[Outside any known module]"
NO_FRAME = -1
LOOP = re.compile(r"\[Loop[ @].*? in (?P<function>.*)\]|\[Loop[ @].*|\[Outside any loop\]")


class _CallSite(NamedTuple):
    key: int
    parent: int
    charged: int  # VTune charges a system function's time to the call that user code made
    function: str | None
    module: str

    @property
    def name(self) -> str:
        if self.function:
            return str(self.function)
        return f"[{self.module}]" if self.module else NOWHERE


def add(profile: Profile, database: Database, leaves: Ints) -> Ints:
    """Add the stacks above these call sites to the profile; give the innermost frame of each."""
    tree = _Tree(profile, _call_sites(database))
    innermost = {leaf: tree.innermost_frame(leaf) for leaf in np.unique(leaves).tolist()}
    return lookup(innermost, leaves)


class _Tree:
    def __init__(self, profile: Profile, sites: dict[int, _CallSite]) -> None:
        self._profile = profile
        self._sites = sites
        self._frames: dict[int, int] = {}  # of each call site that has been visited

    def innermost_frame(self, key: int) -> int:
        site = self._sites.get(key)
        if site and site.charged in self._sites:
            key = site.charged
        frame = self._frame(key)
        if frame == NO_FRAME:
            return self._profile.add(NOWHERE)
        return frame

    def _frame(self, key: int) -> int:
        unvisited = []
        while key in self._sites and key not in self._frames:
            self._frames[key] = NO_FRAME  # at once, which ends a damaged, circular chain
            unvisited.append(self._sites[key])
            key = self._sites[key].parent
        frame = self._frames.get(key, NO_FRAME)
        for site in reversed(unvisited):
            frame = self._add(site, caller=frame)
            self._frames[site.key] = frame
        return frame

    def _add(self, site: _CallSite, caller: int) -> int:
        """A loop counts as its function, which is its parent where it has one."""
        name = site.name
        if loop := LOOP.fullmatch(name):
            if caller != NO_FRAME:
                return caller
            name = loop["function"] or name
        return self._profile.add(name, str(site.module), caller)


def _call_sites(database: Database) -> dict[int, _CallSite]:
    jit_file = database.optional("dd_module_segment", "jit_file", alias="g")
    dynamic = f"CASE WHEN {jit_file} IS NOT NULL THEN '[Dynamic code]' END"
    module = f"COALESCE(m.bin_name, {dynamic}, '')"
    rows = database.rows(
        "dd_callsite",
        ["d.rowid", "d.parent", "d.bottom_user_cs", "f.name", module],
        """LEFT JOIN dd_code_location l ON l.rowid = d.code_loc
           LEFT JOIN dd_function_range r ON r.rowid = l.func_range
           LEFT JOIN dd_function_instance i ON i.rowid = r.func_inst
           LEFT JOIN dd_function f ON f.rowid = i.function
           LEFT JOIN dd_module_segment g ON g.rowid = l.mod_seg
           LEFT JOIN dd_module_file m ON m.rowid = g.mod_file""",
    )
    return {site.key: site for site in map(_CallSite._make, rows)}
