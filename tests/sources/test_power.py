"""Real logs against sums done by hand, and constructed ones for the forms that those lack."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from power_logs import NOON, attached, placed, totals

import itttrace
from itttrace.errors import Error
from itttrace.result import Result
from itttrace.sources import power
from support import shared


@pytest.fixture
def log(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "log.csv").write_bytes(text.encode(encoding))
        return tmp_path / "log.csv"

    return write


def test_pcm_joules_are_for_each_interval():
    table = totals(shared("power/pcm_2024_client.csv"))
    joules = 182.73 + 186.36 + 189.86 + 186.76 + 186.95 + 177.94
    joules += 175.96 + 175.14 + 173.46 + 170.64 + 169.54 + 169.99
    assert list(table.index) == ["Proc Energy", "Power Plane 0 Energy"]
    assert table.loc["Proc Energy", "joules"] == pytest.approx(joules)
    assert table.loc["Proc Energy", "watts"] == pytest.approx(joules / 60.003)
    socket_joules = 1474.70  # the system's column is 0
    assert table.loc["Power Plane 0 Energy", "watts"] == pytest.approx(socket_joules / 60.003)
    notes = itttrace.load(shared("power/pcm_2024_client.csv"))._table("energy").notes
    assert any("Power Plane 1 Energy is unavailable" in note for note in notes)


def test_one_pcm_sample_has_joules_and_says_why_it_has_no_watts():
    path = shared("power/pcm_2017_semicolon.csv")
    table = totals(path)
    assert table["joules"].tolist() == [2.37]
    assert table["watts"].isna().all()
    assert "length of its interval" in power.read(path).notices[0]


def test_turbostat_counts_its_summary_rows_alone():
    table = totals(shared("power/turbostat_alderlake_timestamps.txt"))
    assert table["watts"].to_dict() == pytest.approx({"PkgWatt": 1.2925, "CorWatt": 0.04}, rel=1e-3)
    joules = (1.33 + 1.27 + 1.29 + 1.28) * 5.0115
    assert table.loc["PkgWatt", "joules"] == pytest.approx(joules, rel=1e-3)


def test_turbostat_without_timestamps_has_watts_and_no_joules():
    path = shared("power/turbostat_2socket_no_timestamps.tsv")
    table = totals(path)
    assert table["watts"].to_dict() == {"PkgWatt": 37.55, "CorWatt": 8.79, "RAMWatt": 10.37}
    assert table["joules"].isna().all()
    with pytest.raises(Error, match="Time_Of_Day_Seconds"):
        attached(path, offset=0)


@pytest.mark.parametrize(
    ("text", "joules"),
    [
        (f"Time_Of_Day_Seconds\tPkgWatt\n{NOON}.0\t10.0\n{NOON + 2}.0\t30.0\n", 80),  # --Summary
        (f"Time_Of_Day_Seconds\tPkg_J\n{NOON}.0\t20.0\n{NOON + 2}.0\t60.0\n", 80),  # --Joules
        # turbostat COMMAND, from a terminal
        ("4.000000 sec\nCPU   PkgWatt\n-     20.00\n0     19.00\n", 80),
    ],
)
def test_other_forms_of_turbostat(log, text, joules):
    assert totals(log(text))[["joules", "watts"]].values.tolist() == [pytest.approx([joules, 20])]


def test_pcm_with_two_sockets_padding_a_gap_and_a_cut_line(log):
    lines = [
        "System,System,System,Proc Energy (Joules),Proc Energy (Joules),",
        "Date,Time,Proc Energy (Joules),SKT0,SKT1,",
        "2025-02-01,12:00:00.000, 30, 10, 20,",
        "2025-02-01,12:00:01.000, N/A, 10, 20,",
        "2025-02-01,12:00:02.000, 30, 10, 20,",
        "2025-02-01,12:00:03.000, 3",
    ]
    table = totals(log("\n".join(lines)))
    assert table["watts"].to_dict() == pytest.approx(
        {"Proc Energy": 30, "SKT0/Proc Energy": 10, "SKT1/Proc Energy": 20}
    )


@pytest.mark.parametrize(
    "text",
    [
        "time,watts\n0,10\n2,30\n",
        "time,watts\n2,30\n0,10",
        "Time;Power\nms;mW\n0;10\xa0000,0\n2 000;30 000,0\n",
        "time,watts\n\uff10,10\n\uff12,30\n",
        "time,watts\n45689.5,10\n45689.500023148,30\n",
        "\ufeffPower meter, time log\r\n\r\n"
        "Time (s);Voltage (V);Power (W);Power factor\r\n0,0;230;10,0;1\r\n;;;\r\n"
        "2,0;230;30,0;1\r\nAverage;230;20;1\r\n",
        "# elapsed_ms power_mW\n0   10000\n2000   30000\n",
        '"ActivePower [kW]"\t"Timestamp"\n0.01\t23:59:59\n0.03\t00:00:01\n',
        "Date,Time,Power\n1/2/2025,11:59:59 PM,10 W\n1/3/2025,12:00:01 AM,30 W\n",
        "time,Watts (mW)\n0,10000\n2,30000\n",
        "time,watts\n0,5\n0,15\n1,n/a\n1.5,9.9E37\n2,30\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_meter_log_as_people_save_it(log, text, encoding):
    meter = totals(log(text, encoding)).loc["meter"]
    assert meter[["joules", "watts"]].tolist() == pytest.approx([40, 20])


@pytest.mark.parametrize(
    ("title", "encoding"),
    [
        ("", "utf-8"),
        ("", "utf-8-sig"),
        ("", "utf-16"),
        ("", "cp1252"),
        ("Журнал измерений", "cp1251"),
    ],
)
def test_micro_keeps_its_meaning_in_every_encoding(log, title, encoding):
    text = f"{title}\nTime (µs);Power (µW);Case (°C)\n0;10000000;40\n2000000;30000000;41\n"
    meter = totals(log(text, encoding)).loc["meter"]
    assert meter[["joules", "watts"]].tolist() == pytest.approx([40, 20])


@pytest.mark.parametrize(
    ("name", "encoding"), [("Процессор", "cp1251"), ("プロセッサの電力", "shift_jis")]
)
def test_a_domain_keeps_its_name_in_a_code_page(log, name, encoding):
    table = totals(log(f"time,{name} (W),GPU (W)\n0,10,1\n2,30,3\n", encoding))
    assert table["watts"].to_dict() == pytest.approx({f"{name} (W)": 20, "GPU (W)": 2})


@pytest.mark.parametrize(
    ("first", "last", "options"),
    [
        (NOON - 1, NOON + 3, {}),
        ((NOON - 1) * 1000, (NOON + 3) * 1000, {"zone": "+05:00"}),
        ("2025-02-01T11:59:59Z", "2025-02-01T12:00:03Z", {}),
        ("2025-02-01T06:59:59-05:00", "2025-02-01T07:00:03-05:00", {}),
        ("2025-02-01 12:59:59", "2025-02-01 13:00:03", {"zone": "Europe/Berlin"}),
        ("01.02.2025 17:29:59", "01.02.2025 17:30:03", {"zone": "+05:30"}),
        ("2/1/25 3:59:59 AM", "2/1/25 4:00:03 AM", {"zone": "UTC-8"}),
        ("23:59:59", "00:00:03", {"zone": "+12"}),
        (0, 4, {"offset": -1}),
        ("1999-01-01 00:00:00", "1999-01-01 00:00:04", {"offset": -1}),
    ],
)
@pytest.mark.parametrize("header", ["time,watts\n", ""])
def test_every_clock_lands_on_the_same_moment(log, header, first, last, options):
    trace = placed(log(f"{header}{first},0\n{last},40\n"), **options)
    assert trace.counters[0].time_ns.tolist() == pytest.approx([-1e9, 3e9], abs=1000)


def test_the_run_takes_its_own_part_of_a_log(log):
    lines = ["time,watts"]
    for tenths in range(-50, 50):
        watts = 50 if 0 <= tenths <= 20 else 5
        lines.append(f"{NOON + tenths / 10},{watts}")
    path = log("\n".join(lines))
    assert attached(path).loc["meter", "joules"] == pytest.approx(100, rel=1e-4)


def test_a_log_of_half_the_run_says_so(log):
    row = attached(log("time,watts\n0,10\n5,10\n"), offset=1).loc["meter"]
    assert row[["joules", "watts", "coverage", "basis"]].tolist() == [10, 10, 0.5, "partly sampled"]


def test_a_log_of_another_time_is_refused_with_both_ranges():
    of_log = "2024-12-01 21:51:39.125 to 2024-12-01 21:52:39.128"
    of_run = "2025-02-01 12:00:00.000 to 2025-02-01 12:00:02.000"
    with pytest.raises(Error, match=f"{of_log}.*{of_run}"):
        attached(shared("power/pcm_2024_client.csv"), zone="UTC")


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("time,watts\n0,1\n1,1\n", {}, "--power-offset"),
        (
            "time,watts\n0,1\n1,1\n",
            {"offset": 60},
            "60.000 s to 61.000 s, and the run 0 s to 2.000 s",
        ),
        ("time,watts\n0,1\n1,1\n", {"offset": float("nan")}, "out of range"),
        ("time,watts\n0,1\n1,1\n", {"zone": "Mars/Olympus"}, "no time zone"),
        ("time,watts\n0,0\n1,0\n", {"offset": 0}, "0 in every row"),
        ("time,watts\n0,1\n1x,1\n", {"offset": 0}, "'1x'"),
        ("time,watts\n", {}, "no row"),
        ("time,volts,amps\n0,1,1\n", {}, "not a power log: .* but none of power"),
        ("", {}, "not a power log"),
        ("CPU\tBzy_MHz\n-\t800\n", {}, "as root"),
        ("System,,,\nDate,Time,EXEC,IPC,\n", {}, "without energy columns"),
    ],
)
def test_refusals_name_the_cause(log, text, options, cause):
    with pytest.raises(Error, match=cause):
        attached(log(text), **options)


PCM_HEADER = "System,System,System,\nDate,Time,Proc Energy (Joules),\n"


@pytest.mark.parametrize(
    "text",
    [
        "time,watts\n0,7,5\n1,7,5\n",
        "time,watts,\n0,7,5,\n1,7,5,\n",
        "time,watts\n0,7\n1,7,5\n2,7\n",
        "time watts\n0 1 200\n1 1 200\n",
        "0,7\n1,7,5\n",
        f"{PCM_HEADER}2025-02-01,12:00:00,7,5,\n2025-02-01,12:00:01,7,5,\n",
        f"Time_Of_Day_Seconds,PkgWatt\n{NOON},7,5\n{NOON + 1},7,5\n",
        "Elapsed Time (sec),IA Power_0(Watt)\n1,7,5\n2,7,5\n",
    ],
)
def test_rows_with_more_cells_than_headings_are_refused(log, text):
    with pytest.raises(Error, match=r"with (3 cells under 2|4 cells under 3) headings"):
        attached(log(text), offset=0)


def test_two_lines_that_ran_together_are_skipped_with_a_notice(log):
    lines = ["time,watts", *(f"{second},8" for second in range(200))]
    lines[50] = "49,850,8"
    path = log("\n".join(lines))
    assert totals(path).loc["meter", "watts"] == pytest.approx(8)
    assert power.read(path).notices == ["Skipped 1 row of log.csv with more cells than headings."]


@pytest.mark.parametrize(
    "text",
    [
        "time,watts\n0,10,,\n2,30, \n",
        "time,watts,,\n0,10\n2,30,\n",
        "time watts\n0 10 W\n2 30000 mW\n",
        "time,watts\n0,10\ntime,watts\n1,20\ntime,watts\n2,30\n",
        "time,watts,volts\n0,10,230\n2,30,230\n3,4",
    ],
)
def test_separators_units_repeated_headers_and_a_cut_row_do_no_harm(log, text):
    assert totals(log(text)).loc["meter", "joules"] == pytest.approx(40)


@pytest.mark.parametrize(
    ("header", "watts"),
    [
        ("Time;CPU;GPU\ns;W;mW", {"CPU": 8, "GPU": 3}),
        ("time;W;W", {"W": 8, "W (column 3)": 3000}),
    ],
)
def test_columns_with_one_unit_stay_apart(log, header, watts):
    table = totals(log(f"{header}\n0;8;3000\n1;8;3000\n"))
    assert table["watts"].to_dict() == pytest.approx(watts)


def test_a_log_that_changes_its_columns_is_refused(log):
    with pytest.raises(Error, match="tables with different columns"):
        totals(log("time,watts,volts\n0,5,230\n1,5,230\ntime,volts,watts\n2,230,5\n3,230,5\n"))


@pytest.mark.parametrize("header", [PCM_HEADER, "Date,Time,Watts\n"])
@pytest.mark.parametrize(
    ("first", "last"),
    [
        ("45689,12:00:00", "45689,12:00:02"),
        ("45689,0.5", "45689,0.500023148148"),
        ("2025-02-01,0.5", "2025-02-01,0.500023148148"),
    ],
)
def test_a_date_and_a_time_as_a_spreadsheet_numbers_them(log, header, first, last):
    trace = placed(log(f"{header}{first},6\n{last},6\n"), zone="UTC")
    assert trace.counters[0].time_ns.tolist() == [0, 2 * 10**9]


def test_prose_about_power_is_not_a_log(log):
    assert not power.recognises(log("Over time, power matters.\nIt does.\n"))


HEADERS = [
    "time,watts",
    "time,sensor,value",
    "timestamp,index,power.draw [W]",
    "System Time,Elapsed Time (sec),Cumulative IA Energy_0(Joules)",
    "Time_Of_Day_Seconds,CPU,PkgWatt",
    "System,,\nDate,Time,Proc Energy (Joules)",
    "",
]
CELLS = [
    "",
    "0",
    "1",
    "2.5",
    "-3",
    "-",
    "1e300",
    "N/A",
    '"',
    "12:00:01",
    "99:99",
    "2025-02-01",
    "1/2/25 1:00",
    f"{NOON}",
]
ROWS = st.lists(st.sampled_from(CELLS), min_size=1, max_size=3)


def assert_positive(table):
    assert not (table[["joules", "watts"]] <= 0).any(axis=None)


@given(st.sampled_from(HEADERS), st.lists(ROWS, max_size=5))
def test_any_log_gives_positive_power_or_a_refusal(tmp_path_factory, header, rows):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text("\n".join([header, *map(",".join, rows)]))
    with suppress(Error):
        assert_positive(Result(power.read(path)).table("energy"))
    for offset in (None, 0):
        with suppress(Error):
            assert_positive(attached(path, offset=offset))
