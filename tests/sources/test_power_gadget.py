"""Intel Power Gadget's logs, against the totals in their footers."""

import pytest
from power_logs import attached, totals, written

from itttrace.errors import Error

HEADER = (
    "System Time,RDTSC,Elapsed Time (sec), CPU Utilization(%),"
    "Processor Power_0(Watt),Cumulative Processor Energy_0(Joules),"
    "Cumulative Processor Energy_0(mWh),GT Power_0(Watt),Cumulative GT Energy_0(Joules),"
    "Package PL1_0(Watt),Platform PsysPL2_0(Watt),Package Power Limit_0(Watt)"
)
# The first interval is the shortest, and the integrated GPU sleeps after it.
ROWS = [
    "11:59:59:250, 700, 0.250, 9.0,  8.000,  2.000,  0.556, 4.000, 1.000, 28.0, 90.0, 28.0",
    "12:00:00:000, 800, 1.000, 9.0,  4.000,  5.000,  1.389, 0.000, 1.000, 28.0, 90.0, 28.0",
    "12:00:02:000, 900, 3.000, 9.0, 25.000, 55.000, 15.278, 0.000, 1.000, 28.0, 90.0, 28.0",
    "12:00:03:000, 990, 4.000, 9.0,  5.000, 60.000, 16.667, 0.000, 1.000, 28.0, 90.0, 28.0",
]


def windows(seconds=4, joules=60):
    return [
        HEADER,
        *ROWS,
        "",
        f"Total Elapsed Time (sec) = {seconds:.6f}",
        "Measured RDTSC Frequency (GHz) = 1.800",
        "",
        f"Cumulative Processor Energy_0 (Joules) = {joules:.6f}",
        f"Average Processor Power_0 (Watt) = {joules / seconds:.6f}",
        "",
        "Cumulative GT Energy_0 (Joules) = 1.000000",
    ]


def macos(**footer):
    lines = []
    for line in windows(**footer):
        if "=" in line:
            line = line.replace("Processor", "Package")
        lines.append(",".join(f'"{cell}"' for cell in line.split(",") if cell))
    return lines


@pytest.mark.parametrize("lines", [windows(), macos(), [HEADER, *ROWS], [HEADER, *ROWS[::-1]]])
def test_the_totals_are_the_footers_and_limits_are_no_domains(tmp_path, lines):
    table = totals(written(tmp_path, lines))
    assert table["joules"].to_dict() == pytest.approx({"Processor": 60, "GT (uncore)": 1})
    assert table["watts"].to_dict() == pytest.approx({"Processor": 15, "GT (uncore)": 0.25})


@pytest.mark.parametrize("system", [windows, macos])
def test_a_footer_that_goes_on_past_the_last_row_counts(tmp_path, system):
    table = totals(written(tmp_path, system(seconds=4.5, joules=81)))
    assert table.loc["Processor", ["joules", "watts"]].tolist() == pytest.approx([81, 18])


@pytest.mark.parametrize(
    ("hour", "options"),
    [("12", {"zone": "UTC"}), ("00", {"zone": "+12"}), ("12", {"offset": -1})],
)
def test_a_row_covers_the_interval_that_it_ends_in_a_run(tmp_path, hour, options):
    hour_before = (int(hour) - 1) % 24
    lines = [line.replace("12:00", f"{hour}:00") for line in windows()]
    lines = [line.replace("11:59", f"{hour_before}:59") for line in lines]
    table = attached(written(tmp_path, lines), **options)
    assert table.query("stage == 'total'").loc["Processor", "joules"] == pytest.approx(50)


def test_a_row_that_was_cut_off_is_left_out(tmp_path):
    table = totals(written(tmp_path, [HEADER, *ROWS, "12:00:04:000, 999, 5.000, 9.0, 5.000, 6"]))
    assert table.loc["Processor", ["joules", "watts"]].tolist() == pytest.approx([60, 15])


def test_logs_that_were_joined_are_refused(tmp_path):
    second = "13:00:00:500, 700, 0.500, 9.0, 2.000, 1.000, 0.278, 0.0, 0.0, 28.0, 90.0, 28.0"
    with pytest.raises(Error, match="logs are joined"):
        totals(written(tmp_path, [*windows(), HEADER, second]))
