"""The table `energy` and what is shown of it, against sums done by hand."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sysfs

from itttrace.analysis import Analysis
from itttrace.errors import Error, Unavailable
from itttrace.tables.energy import energy
from itttrace.trace import OWN_RESULT, Run, Series, Trace
from itttrace.views.resources import energy_sentence, power_curves
from support import EXAMPLE, refusal, traced

S = 10**9
SAMPLES_A_SECOND = 10


def run(stages, watts=lambda t: np.full_like(t, 10), since=0, until=10):
    """A constructed run of 10 s, with stages as (model, stage, start, end) in seconds."""
    ticks = np.arange(round(since * SAMPLES_A_SECOND), round(until * SAMPLES_A_SECOND) + 1)
    midpoints = (ticks[1:] - 0.5) / SAMPLES_A_SECOND
    joules = np.cumsum([0, *watts(midpoints) / SAMPLES_A_SECOND])
    series = Series("energy.package-0", "joules", ticks * S // SAMPLES_A_SECOND, joules)
    circumstances = Run(Path("constructed"), OWN_RESULT, ["python"], duration_ns=10 * S)

    rows = [(model, stage, round(start * S), round(end * S)) for model, stage, start, end in stages]
    spans = pd.DataFrame(rows, columns=["model", "stage", "start_ns", "end_ns"])
    analysis = Analysis(Trace(circumstances, counters=[series]))
    analysis.stage_spans = spans.assign(failed=False)
    return analysis


def by_stage(analysis):
    return energy(analysis).frame.set_index("stage")


def test_each_stage_gets_the_power_of_its_own_time():
    stages = [("m", "compile", 1, 3), *(("m", "infer", t, t + 1) for t in range(5, 9))]
    table = by_stage(run(stages, lambda t: np.where(t > 5, 30, 10)))
    joules = {"compile": 20, "infer": 120, "other": 60, "total": 200}
    assert table["joules"].to_dict() == pytest.approx(joules)
    rates = table.loc["infer", ["watts", "joules_per_inference", "inferences_per_joule"]]
    assert rates.tolist() == pytest.approx([30, 30, 1 / 30])
    assert set(table["basis"]) == {"measured"}


def test_overlaps_share_the_energy():
    together = [("a", "infer", 0, 4), ("a", "infer", 0, 4), ("b", "infer", 0, 4)]
    analysis = run([*together, ("c", "compile", 2, 6)])
    table = by_stage(analysis)
    joules = {"infer": 30, "compile": 30, "other": 40, "total": 100}
    assert table["joules"].to_dict() == pytest.approx(joules)
    assert table["watts"].tolist() == pytest.approx([10] * 4)
    assert table.loc["infer", "joules_per_inference"] == pytest.approx(10)
    models = energy(analysis, by="model").frame.query("stage == 'infer'").set_index("model")
    assert models["joules"].to_dict() == pytest.approx({"a": 20, "b": 10})


def test_short_and_scattered_stages_say_that_they_are_not_resolved():
    scattered = [("m", "infer", t / 10, t / 10 + 0.01) for t in range(20, 100)]
    table = by_stage(run([("m", "read", 0, 0.03), ("m", "compile", 1, 2), *scattered]))
    assert list(table.index[table["basis"] == "too short to resolve"]) == ["read", "infer"]


def test_the_idle_baseline_stands_beside_the_gross_figure():
    stages = [("m", "infer", 0, 5), ("m", "infer", 5, 10)]
    analysis = run(stages, lambda t: np.where(t < 0, 4, 10), since=-2)
    analysis.trace.idle = (-2 * S, 0)
    columns = ["joules", "idle_watts", "net_joules", "net_joules_per_inference"]
    assert by_stage(analysis).loc["infer", columns].tolist() == pytest.approx([100, 4, 60, 30])
    assert power_curves(analysis)[0].time_ns[[0, -1]].tolist() == [0, 10 * S]


@pytest.mark.parametrize(
    "fault", [{"until": 5}, {"watts": lambda t: np.where(t < 5, 10, 0)}], ids=["gone", "frozen"]
)
def test_a_counter_that_stops_is_never_zero_watts(fault):
    analysis = run([("m", "infer", 4, 5), ("m", "infer", 5, 6), ("n", "compile", 7, 9)], **fault)
    table = by_stage(analysis)
    total = table.loc["total", ["joules", "watts", "coverage"]]
    assert total.tolist() == pytest.approx([50, 10, 0.5])
    assert table.loc["infer", "joules_per_inference"] == pytest.approx(10)
    assert table.loc["compile", ["joules", "watts"]].isna().all()
    assert "over 50.0% of the run" in energy_sentence(analysis)
    assert power_curves(analysis)[0].value == pytest.approx(10)


def test_a_late_first_sample_is_made_up_for():
    table = by_stage(run([], since=0.2))
    assert table["joules"].to_dict() == pytest.approx({"other": 100, "total": 100})


def test_a_counter_of_the_programs_is_no_power_domain():
    analysis = run([])
    analysis.trace.counters[0].unit = ""
    assert energy_sentence(analysis) is None
    with pytest.raises(Unavailable):
        energy(analysis)
    with pytest.raises(Error, match="choose from"):
        energy(analysis, by="layer")


@pytest.mark.slow
def test_a_real_run_against_a_simulated_machine(tmp_path):
    root = tmp_path / "sys"
    wrap = 30_000_000  # the package wraps every 0.75 s
    zones = {"intel-rapl:0": "package-0", "intel-rapl:0:0": "core", "intel-rapl:0:1": "uncore"}
    for key, name in zones.items():
        sysfs.write(root, sysfs.zone(key, name, wrap=wrap))
    battery = "class/power_supply/BAT0"
    sysfs.write(root, {f"{battery}/status": "Discharging", f"{battery}/power_now": 55_000_000})
    watts = {
        "class/powercap/intel-rapl:0/energy_uj": 40,
        "class/powercap/intel-rapl:0:0/energy_uj": 25,
    }
    with sysfs.drawing(root, watts, wrap):
        options = {"flags": ["--idle-baseline", 1], "env": {"ITTTRACE_SYSFS": str(root)}}
        result = traced(tmp_path, EXAMPLE, "--runs", 30, **options)

    table = result.table("energy")
    seconds = result._trace.run.duration_ns / S
    total = table[table["stage"] == "total"].set_index("domain")
    known = {"package-0": 40, "core": 25, "BAT0": 55}
    joules = {name: power * seconds for name, power in known.items()}
    assert total["joules"].to_dict() == pytest.approx(joules, rel=0.03)
    assert total["idle_watts"].to_dict() == pytest.approx(known, rel=0.1)
    parts = table[table["stage"] != "total"].groupby("domain")["joules"].sum()
    assert parts.to_dict() == pytest.approx(total["joules"].to_dict())
    notes = result._table("energy").notes
    assert any("uncore is unavailable" in note and "frozen" in note for note in notes)

    steady = table.query("domain == 'package-0' and stage == 'infer'").iloc[0]
    assert steady["joules_per_inference"] == pytest.approx(steady["joules"] / 29)
    types = result.table("energy", by="type").query("domain == 'package-0'")
    assert types["joules"].sum() == pytest.approx(steady["joules"])
    assert types["type"].iloc[0] == "Convolution"
    assert set(types["basis"]) == {"apportioned by time"}


def test_a_machine_without_counters_gives_the_reason(tmp_path):
    traced(tmp_path, "hoarder.py", 2, 0, 1, env={"ITTTRACE_SYSFS": str(tmp_path)})
    line = refusal("report", tmp_path / "result", "--table", "energy")
    assert "unavailable" in line and "no RAPL zone" in line and "--power-log" in line
