import pytest

import itttrace
from support import traced


def test_the_slow_call_is_put_on_the_layer_that_had_more_to_do(tmp_path):
    result = traced(tmp_path, "bad_habits.py", "one_slow_call")
    worst, calls = result.table("outliers").iloc[0], result.table("inferences")
    assert (worst["index"], worst["layer"], worst["type"]) == (7, "best", "TopK")
    assert worst["share"] > 0.6
    assert worst["typical_ns"] == pytest.approx(calls["duration_ns"][1:].median(), abs=1)
    spans = result.table("spans")
    assert worst["layer_ns"] == spans["duration_ns"][spans["name"] == "best"].max()
    assert 7 not in set(result.table("outliers", start_ns=calls["start_ns"][8])["index"])


def test_a_call_is_set_against_others_of_its_shape(tmp_path):
    result = traced(tmp_path, "sequence_lengths.py", *[8, 1024] * 5, 2000)
    table, calls = result.table("outliers"), result.table("inferences")[1:]
    medians = calls.groupby("shape")["duration_ns"].median()
    assert set(table["shape"]) == {"x[1,8,64]", "x[1,1024,64]"}
    assert list(table["typical_ns"]) == pytest.approx(list(medians[table["shape"]]), abs=1)
    assert "1 of 10 calls" in " ".join(table.attrs["notes"])


def test_the_first_inference_is_no_outlier(googlenet):
    assert itttrace.load(googlenet).table("outliers")["index"].min() > 0


def test_without_layer_events_the_calls_are_still_listed(tmp_path):
    table = traced(tmp_path, "conv_chain.py", "--runs", 8, flags=["--detail", "stages"]).table("outliers")
    assert len(table) == 3
    assert table["layer"].isna().all()
