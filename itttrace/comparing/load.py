"""Whether two runs met the same machine. If they did not, their times say little of the code."""

from __future__ import annotations

from itttrace import units
from itttrace.analysis import Analysis
from itttrace.analysis.resources.load import OTHER_CORES, Load, load
from itttrace.comparing import MEMORY, noise
from itttrace.comparing.change import Change
from itttrace.comparing.latency import LatencyChange
from itttrace.comparing.sides import Sides

OTHER_SHARE = 0.1  # of the cores of a large machine, from which other work counts
WAIT_FACTOR = 1.1  # by which waiting must have stretched one run more than the other
UNSTEADY_FACTOR = 1.05  # by which the slower run must have been the less steady
REMEDY = "`itttrace ab` runs both in alternation, so that the load falls on both alike"


def withheld_under_unlike_load(analyses: Sides[Analysis], changes: list[Change]) -> list[Change]:
    of_machine = unlike_load(analyses)

    def revised(change: Change) -> Change:
        if change.metric == MEMORY or not change.has_range:
            return change
        reason = of_machine or _unlike_steadiness(change)
        return change.withheld(f"{reason}; {REMEDY}") if reason else change

    return list(map(revised, changes))


def unlike_load(analyses: Sides[Analysis]) -> str | None:
    """How the load differed. None if it did not, or if a run has no readings of it."""
    base, new = analyses.map(steady_load)
    if base is None or new is None:
        return None
    cores = min(analyses.map(_cores))
    notable = max(OTHER_CORES, OTHER_SHARE * cores)

    if abs(new.other_cores - base.other_cores) > notable + base.doubt_cores + new.doubt_cores:
        return (
            f"the machine's load differed: other work kept {base.other_cores:.1f} cores busy "
            f"during BASE, and {new.other_cores:.1f} during NEW"
        )
    if base.wait_share is None or new.wait_share is None:
        return None
    # On an idle machine, threads wait for each other, and that is the program's own doing.
    hindered = new if new.wait_share > base.wait_share else base
    running = (1 - base.wait_share, 1 - new.wait_share)
    if hindered.has_rivals and max(running) > WAIT_FACTOR * min(running):
        return (
            "the machine's load differed: threads waited for a core "
            f"{units.percent(base.wait_share)} of the time in BASE, "
            f"and {units.percent(new.wait_share)} in NEW"
        )
    return None


def _unlike_steadiness(change: Change) -> str | None:
    """Another guest of the host leaves no reading, but it spares a call now and then.

    Where the fast calls lie well above the fastest, that one may be as late again.
    """
    if not (isinstance(change, LatencyChange) and change.is_beyond_noise):
        return None
    base, new = change.unsteadiness
    if change.verdict == noise.SLOWER:
        excess = new / base
        proven = 1 + change.low_change
    else:
        excess = base / new
        proven = 1 / (1 + change.high_change)
    if excess <= UNSTEADY_FACTOR or proven > excess**2:
        return None
    return (
        "the slower run may have been disturbed throughout: the p10 lay "
        f"{units.percent(base - 1)} above the fastest call in BASE, "
        f"and {units.percent(new - 1)} in NEW"
    )


def steady_load(analysis: Analysis) -> Load | None:
    """From the first steady call to the last; without any, over the whole run."""
    calls = analysis.steady_calls
    if calls.empty:
        return load(analysis.trace, 0, analysis.trace.run.duration_ns or 0)
    return load(analysis.trace, calls["start_ns"].min(), calls["end_ns"].max())


def _cores(analysis: Analysis) -> int:
    cores = analysis.trace.run.machine.get("cores", "")
    return int(cores) if cores.isdecimal() else 1
