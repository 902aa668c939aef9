import numpy as np
import pandas as pd
import pytest
import sysfs

from itttrace.old_analysis import energy as module
from itttrace.old_analysis.energy import energy, headline, power
from itttrace.errors import Error, Unavailable
from itttrace.trace import Run, Series, Trace
from support import EXAMPLE, refusal, traced

S = 10**9


@pytest.fixture
def run(monkeypatch, tmp_path):
    """A constructed run of 10 s, sampled ten times a second, with stages as (model, stage, start, end) in seconds."""

    def build(stages, watts=lambda t: 10 + 0 * t, until=10, since=0):
        spans = pd.DataFrame(stages, columns=["model", "stage", "start", "end"])
        start, end = ((spans[side] * S).astype(float).round().astype("int64") for side in ("start", "end"))
        spans = spans.assign(start_ns=start, duration_ns=end - start, failed=False)
        monkeypatch.setattr(module, "stage_spans", lambda _: spans)
        time = np.arange(round(since * 10), round(until * 10) + 1) * (S // 10)
        joules = np.cumsum([0, *watts(time[1:] / S - 0.05) / 10])
        series = Series("energy.package-0", "joules", time, joules)
        return Trace(Run(tmp_path, "itttrace result", ["python"], duration_ns=10 * S), counters=[series])

    return build


def by_stage(trace):
    return energy(trace).set_index("stage")


def test_each_stage_gets_the_power_of_its_own_time(run):
    stages = [("m", "compile", 1, 3), *(("m", "infer", t, t + 1) for t in range(5, 9))]
    table = by_stage(run(stages, lambda t: np.where(t > 5, 30, 10)))
    assert table["joules"].to_dict() == pytest.approx({"compile": 20, "infer": 120, "other": 60, "total": 200})
    assert table.loc["infer", ["watts", "joules_per_inference", "inferences_per_joule"]].tolist() == pytest.approx(
        [30, 30, 1 / 30]
    )
    assert set(table["basis"]) == {"measured"}


def test_overlaps_share_the_energy(run):
    trace = run([("a", "infer", 0, 4), ("a", "infer", 0, 4), ("b", "infer", 0, 4), ("c", "compile", 2, 6)])
    table = by_stage(trace)
    assert table["joules"].to_dict() == pytest.approx({"infer": 30, "compile": 30, "other": 40, "total": 100})
    assert table["watts"].tolist() == pytest.approx([10] * 4)
    assert table.loc["infer", "joules_per_inference"] == pytest.approx(10)
    models = energy(trace, by="model").query("stage == 'infer'").set_index("model")
    assert models["joules"].to_dict() == pytest.approx({"a": 20, "b": 10})


def test_short_and_scattered_stages_say_that_they_are_not_resolved(run):
    scattered = [("m", "infer", t / 10, t / 10 + 0.01) for t in range(20, 100)]
    table = by_stage(run([("m", "read", 0, 0.03), ("m", "compile", 1, 2), *scattered]))
    assert list(table.index[table["basis"] == "too short to resolve"]) == ["read", "infer"]


def test_the_idle_baseline_stands_beside_the_gross_figure(run):
    trace = run([("m", "infer", 0, 5), ("m", "infer", 5, 10)], lambda t: np.where(t < 0, 4, 10), since=-2)
    trace.idle = (-2 * S, 0)
    columns = ["joules", "idle_watts", "net_joules", "net_joules_per_inference"]
    assert by_stage(trace).loc["infer", columns].tolist() == pytest.approx([100, 4, 60, 30])
    assert power(trace)[0].time_ns[[0, -1]].tolist() == [0, 10 * S]


@pytest.mark.parametrize("fault", [{"until": 5}, {"watts": lambda t: np.where(t < 5, 10, 0)}], ids=["gone", "frozen"])
def test_a_counter_that_stops_is_never_zero_watts(run, fault):
    trace = run([("m", "infer", 4, 5), ("m", "infer", 5, 6), ("n", "compile", 7, 9)], **fault)
    table = by_stage(trace)
    assert table.loc["total", ["joules", "watts", "coverage"]].tolist() == pytest.approx([50, 10, 0.5])
    assert table.loc["infer", "joules_per_inference"] == pytest.approx(10)
    assert table.loc["compile", ["joules", "watts"]].isna().all()
    assert "over 50.0% of the run" in headline(trace)
    assert power(trace)[0].value == pytest.approx(10)


def test_a_late_first_sample_is_made_up_for(run):
    assert by_stage(run([], since=0.2))["joules"].to_dict() == pytest.approx({"other": 100, "total": 100})


def test_a_counter_of_the_programs_is_no_power_domain(run):
    trace = run([])
    trace.counters[0].unit = ""
    assert headline(trace) is None
    with pytest.raises(Unavailable):
        energy(trace)
    with pytest.raises(Error, match="choose from"):
        energy(trace, by="layer")


def test_a_real_run_against_a_simulated_machine(tmp_path):
    root, wrap = tmp_path / "sys", 30_000_000  # the package wraps every 0.75 s
    zones = {"intel-rapl:0": "package-0", "intel-rapl:0:0": "core", "intel-rapl:0:1": "uncore"}
    for key, name in zones.items():
        sysfs.write(root, sysfs.zone(key, name, wrap=wrap))
    sysfs.write(
        root, {"class/power_supply/BAT0/status": "Discharging", "class/power_supply/BAT0/power_now": 55_000_000}
    )
    watts = {"class/powercap/intel-rapl:0/energy_uj": 40, "class/powercap/intel-rapl:0:0/energy_uj": 25}
    with sysfs.drawing(root, watts, wrap):
        options = {"flags": ["--idle-baseline", 1], "env": {"ITTTRACE_SYSFS": str(root)}}
        result = traced(tmp_path, EXAMPLE, "--runs", 30, **options)

    table, seconds = result.table("energy"), result._trace.run.duration_ns / S
    total = table[table["stage"] == "total"].set_index("domain")
    known = {"package-0": 40, "core": 25, "BAT0": 55}
    assert total["joules"].to_dict() == pytest.approx({name: w * seconds for name, w in known.items()}, rel=0.03)
    assert total["idle_watts"].to_dict() == pytest.approx(known, rel=0.1)
    parts = table[table["stage"] != "total"].groupby("domain")["joules"].sum()
    assert parts.to_dict() == pytest.approx(total["joules"].to_dict())
    assert any("uncore is unavailable" in note and "frozen" in note for note in table.attrs["notes"])

    steady = table.query("domain == 'package-0' and stage == 'infer'").iloc[0]
    assert steady["joules_per_inference"] == pytest.approx(steady["joules"] / 29)
    types = result.table("energy", by="type").query("domain == 'package-0'")
    assert types["joules"].sum() == pytest.approx(steady["joules"])
    assert types["type"].iloc[0] == "Convolution" and set(types["basis"]) == {"apportioned by time"}


def test_a_machine_without_counters_gives_the_reason(tmp_path):
    traced(tmp_path, "hoarder.py", 2, 0, 1, env={"ITTTRACE_SYSFS": str(tmp_path)})
    line = refusal("report", tmp_path / "result", "--table", "energy")
    assert "unavailable" in line and "no RAPL zone" in line and "--power-log" in line
