import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import itttrace
from itttrace import Error
from itttrace.sources import markup, text

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.mark.parametrize("encoding", [*UNICODE, "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "\r\r\n"])
def test_every_encoding_and_line_end_gives_the_same_text(encoding, newline):
    content = "Function;CPU Time\ncafé;1 µs\n"
    assert text.decode(content.replace("\n", newline).encode(encoding)) == content


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("свёртка_畳み込み_µs", "utf-8"),
        ("свёртка_畳み込み_µs", "utf-8-sig"),
        ("свёртка_畳み込み_µs", "utf-16"),
        ("wait 5 µs at 40 °C", "cp1252"),
        ("Größe_ändern", "cp1252"),
        ("вычислить_свёртку", "cp1251"),
        ("モデルの読み込み", "shift_jis"),
        ("モデル", "shift_jis"),
    ],
)
@pytest.mark.parametrize("others", [0, 500])
def test_a_report_keeps_its_names_in_every_encoding(tmp_path, name, encoding, others):
    rows = [f"function_{number},0.001,app.exe" for number in range(others)]
    rows.insert(others // 3, f"{name},1.5,app.exe")
    report = tmp_path / "hotspots.csv"
    report.write_text("\n".join(["Function,CPU Time,Module", *rows, ""]), encoding)
    assert itttrace.load(report).table("functions")["function"].iloc[0] == name


ODD_NAMES = st.text("éµ°×→жß模型層😀\u202e\u200b<'=1", min_size=1, max_size=12)


@given(ODD_NAMES)
def test_utf8_is_never_taken_for_a_code_page(name):
    content = f'{{"ph": "X", "name": "{name}", "ts": 1, "dur": 2}}'
    assert text.decode(content.encode()) == content


def test_a_head_that_ends_inside_a_character_keeps_its_encoding():
    assert text.decode("é€".encode()[:-1]) == "é"
    assert text.decode("café, 5 €".encode()[:-1]) == "café, 5 "


def test_what_is_not_text_is_refused(tmp_path):
    path = tmp_path / "weights.bin"
    path.write_bytes(bytes(range(256)) * 8 + b"\0")
    assert text.head(path) == ""
    with pytest.raises(Error, match="not text in a known encoding"):
        text.read_text(path)


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "big").open("wb") as file:
        file.truncate(text.LIMIT + 1)
    with pytest.raises(Error, match="over the limit of 256 MB"):
        text.read_text(tmp_path / "big")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_xml_keeps_its_names_whatever_encoding_it_declares(tmp_path, encoding):
    path = tmp_path / "graph.xml"
    path.write_text('\n<?xml version="1.0" encoding="UTF-16"?><net name="café&#1;"/>', encoding)
    assert markup.exact(markup.parse(path).get("name")) == "café\x01"


LOCALES = [(".", ","), (".", ""), (",", "."), (",", "\xa0"), (".", "'")]


@given(st.integers(-(10**12), 10**12), st.sampled_from(LOCALES))
def test_a_figure_reads_the_same_in_every_locale(thousandths, locale):
    decimal, thousands = locale
    value = thousandths / 1000
    written = f"{value:,.3f}".translate({ord("."): decimal, ord(","): thousands})
    assert text.number(written, decimal) == value


@pytest.mark.parametrize(
    "written", ["", "nan", "inf", "1e999", "1_000", "0,250", "1,23", "1.2.3", "٣"]
)
def test_what_is_no_figure_is_none(written):
    assert text.number(written) is None


def test_the_decimal_mark_comes_from_a_figure_that_reads_one_way_only():
    assert text.decimal_mark(["12", "1,234", "0,250"]) == ","
    assert text.decimal_mark(["1,234", "1,234.5"], ",") == "."
    assert text.decimal_mark(["1,234"], ",") == ","


@given(st.text(st.sampled_from("\\ud8\ud800\udce9\U0001f600a")))
def test_json_keeps_every_name_and_spells_out_lone_surrogates(name):
    written = json.dumps(name)
    spelled_out = json.loads(written).encode(errors="backslashreplace").decode()
    assert json.loads(text.sound_json(written)) == spelled_out
