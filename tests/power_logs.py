"""Writing a power log, and reading it alone or into a run."""

import itttrace
from itttrace.result import Result
from itttrace.sources import power
from itttrace.trace import Run, Trace

NOON = 1_738_411_200  # 2025-02-01 12:00:00 UTC


def written(folder, lines):
    path = folder / "log.csv"
    path.write_text("\n".join(lines) + "\n", "utf-8")
    return path


def totals(path):
    table = itttrace.load(path).table("energy")
    assert set(table["stage"]) == {"total"}
    return table.set_index("domain")


def placed(path, offset=None, zone=None):
    """A run of two seconds from NOON, with the log."""
    run = Run(path.parent, "VTune result", start_unix_ns=NOON * 10**9, duration_ns=2 * 10**9)
    trace = Trace(run)
    power.attach(trace, path, offset, zone)
    return trace


def attached(path, **options):
    return Result(placed(path, **options)).table("energy").set_index("domain")
