import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from itttrace import Error
from itttrace.sources import text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "\r\r\n"])
def test_every_encoding_and_line_end_gives_the_same_text(encoding, newline):
    content = "Function;CPU Time\ncafé;1 µs\n"
    assert text.decode(content.replace("\n", newline).encode(encoding)) == content


def test_a_head_that_ends_inside_a_character_keeps_its_encoding():
    assert text.decode("é€".encode()[:-1]) == "é"


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "big").open("wb") as file:
        file.truncate(text.LIMIT + 1)
    with pytest.raises(Error, match="over the limit of 256 MB"):
        text.read_text(tmp_path / "big")


@given(st.integers(-(10**12), 10**12), st.sampled_from([(".", ","), (".", ""), (",", "."), (",", "\xa0"), (".", "'")]))
def test_a_figure_reads_the_same_in_every_locale(thousandths, marks):
    written = f"{thousandths / 1000:,.3f}".translate({ord("."): marks[0], ord(","): marks[1]})
    assert text.number(written, marks[0]) == thousandths / 1000


@pytest.mark.parametrize("written", ["", "nan", "inf", "1e999", "1_000", "0,250", "1,23", "1.2.3", "٣"])
def test_what_is_no_figure_is_none(written):
    assert text.number(written) is None


def test_the_decimal_mark_comes_from_a_figure_that_reads_one_way_only():
    assert text.decimal_mark(["12", "1,234", "0,250"]) == ","
    assert text.decimal_mark(["1,234", "1,234.5"], ",") == "."
    assert text.decimal_mark(["1,234"], ",") == ","


@given(st.text(st.sampled_from("\\ud8\ud800\udce9\U0001f600a")))
def test_json_keeps_every_name_and_spells_out_lone_surrogates(name):
    written = json.dumps(name)
    assert json.loads(text.sound_json(written)) == json.loads(written).encode(errors="backslashreplace").decode()
