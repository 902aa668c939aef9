"""Result directories: those of released versions, and damaged ones."""

import json
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import itttrace
from support import ROOT, refusal

RECORDED = ROOT / "tests" / "results" / "format-1"  # of tests/programs/calls.py every_way
FILES = sorted(str(path.relative_to(RECORDED)) for path in RECORDED.rglob("*") if path.is_file())
TABLES = ("spans", "stages", "inferences", "layers", "hotspots", "budget", "models", "metadata", "counters")


def test_a_result_of_format_1_opens_whole():
    result = itttrace.load(RECORDED)
    assert result.notices == []
    for name in ("stages", "inferences", "layers", "budget", "ops"):
        expected = json.loads((RECORDED.parent / "format-1.json").read_text())[name]
        table = result.table(name).astype(object)
        assert {column: table[column].where(table[column].notna(), None).tolist() for column in expected} == expected


def test_a_newer_format_says_so(tmp_path):
    shutil.copytree(RECORDED, tmp_path, dirs_exist_ok=True)
    (tmp_path / "run.json").write_text('{"format_version": 2}')
    assert "newer format version 2" in refusal("report", tmp_path)


def read_all(damage, file):
    """The notices of a copy with one file damaged, after every table has been made; None if it is refused."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(RECORDED, folder, dirs_exist_ok=True)
        path = Path(folder, file)
        if (content := damage(bytearray(path.read_bytes()))) is None:
            path.unlink()
        else:
            path.write_bytes(content)
        try:
            result = itttrace.load(folder)
        except itttrace.Error as error:
            assert "\n" not in str(error)
            return None
        for name in TABLES:
            try:
                table = result.table(name)
            except itttrace.Error:
                continue
            assert len(table) < 2000
            assert not any((table[column] < 0).any() for column in ("duration_ns", "total_ns") if column in table)
        result.summary()
        return result.notices


files = st.sampled_from(FILES) | st.sampled_from([file for file in FILES if file.endswith(".itt")])


@settings(max_examples=20)
@given(files, st.floats(0, 1))
def test_a_cut_file_gives_what_is_readable_or_one_line(file, share):
    read_all(lambda content: content[: int(len(content) * share)], file)


@settings(max_examples=50)
@given(files, st.randoms(use_true_random=False), st.integers(1, 20))
def test_a_corrupted_file_gives_what_is_readable_or_one_line(file, random, count):
    def corrupt(content):
        used = [place for place, byte in enumerate(content) if byte] or [0]
        for _ in range(count):
            content[min(random.choice(used) + random.randrange(4), len(content) - 1)] = random.randrange(256)
        return content

    read_all(corrupt, file)


@pytest.mark.parametrize("file", FILES)
def test_a_missing_file_gives_what_is_readable_or_one_line(file):
    notices = read_all(lambda content: None, file)
    assert notices is None or notices or file in ("events/usage", "samples.jsonl")


def test_a_cut_event_file_is_named():
    (file,) = (file for file in FILES if file.endswith(".itt"))
    assert "damaged or cut off" in read_all(lambda content: content[:-5000], file)[0]
