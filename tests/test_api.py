"""Wrong arguments to the Python API."""

import shutil

import numpy as np
import pytest

import itttrace
from itttrace.layout import MANIFEST
from support import ROOT

RECORDED = ROOT / "tests" / "results" / "format-1"


@pytest.fixture(scope="module")
def result():
    return itttrace.load(RECORDED)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"by": ["type"]}, "by is a string"),
        ({"model": 1}, "model is a string"),
        ({"start_ns": "1s"}, "start_ns is a number of nanoseconds"),
    ],
)
def test_an_option_of_the_wrong_type_is_named(result, options, cause):
    with pytest.raises(itttrace.Error, match=cause):
        result.table("layers", **options)


def test_a_time_may_be_a_float_or_come_from_a_table(result):
    window = result.table("inferences", start_ns=np.int64(0), end_ns=1e15)
    assert window.equals(result.table("inferences"))


def test_a_comparison_is_not_written_over_its_input(result, tmp_path):
    copy = shutil.copytree(RECORDED, tmp_path / "copy")
    for comparison in (itttrace.compare(result, copy), itttrace.compare(copy, result)):
        with pytest.raises(itttrace.Error, match="is the input"):
            comparison.report(copy / MANIFEST)
