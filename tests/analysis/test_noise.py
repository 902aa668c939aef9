"""The statistics of `compare`, on constructed times whose truth is known."""

import numpy as np
import pandas as pd
import pytest

from itttrace.old_analysis.comparison.noise import RUN_NOISE, Sample, contrast


def run(random, calls=300, level=1.0):
    """A level of its own, a slow drift, and up to three stretches in which a neighbour takes half of the machine."""
    drift = np.convolve(random.normal(0, 0.004, calls + 49), np.ones(50), "valid")
    times = 1e6 * level * random.uniform(0.96, 1.04) * np.exp(drift / 2 + random.exponential(0.01, calls))
    for start in random.integers(0, calls, random.integers(4)):
        times[start : start + calls // 5] *= 2
    return times


def judge(base, new, shapes=None, new_shapes=None):
    def sample(times, kinds):
        return Sample(pd.DataFrame({"time": times}), pd.Series(np.zeros(len(times), int) if kinds is None else kinds))

    return contrast(sample(base, shapes), sample(new, shapes if new_shapes is None else new_shapes), RUN_NOISE).iloc[0]


@pytest.mark.parametrize("calls", [20, 2000])
def test_dependent_calls_of_identical_runs_are_rarely_a_regression(calls):
    random = np.random.default_rng(0)
    assert [judge(run(random, calls), run(random, calls))["verdict"] for _ in range(60)].count("slower") <= 1


@pytest.mark.parametrize(("level", "verdict"), [(1.2, "slower"), (1 / 1.2, "faster")])
def test_a_fifth_shows_through_the_same_noise(level, verdict):
    random = np.random.default_rng(0)
    rows = [judge(run(random), run(random, level=level)) for _ in range(40)]
    assert [row["verdict"] for row in rows].count(verdict) >= 38
    assert sum(row["low_change"] < level - 1 < row["high_change"] for row in rows) >= 38


def test_another_mix_of_shapes_is_no_change():
    shapes, new_shapes = np.arange(100) % 10 == 0, np.arange(100) % 10 > 0
    row = judge(1e6 + 9e6 * shapes, 1e6 + 9e6 * new_shapes, shapes * 1, new_shapes * 1)
    assert (row["change"], row["verdict"]) == (0, "within noise")


def test_a_regression_of_the_large_shape_alone_counts():
    large = np.arange(100) % 4 == 0
    row = judge(1e6 + 9e6 * large, 1e6 + 14e6 * large, large * 1)
    assert (row["change"], row["verdict"]) == (pytest.approx(4.5 / 3.25 - 1), "slower")


def test_shapes_that_never_repeat():
    shapes = np.arange(100)
    times = 1e6 + 1e5 * shapes
    assert judge(times, times * 1.2, shapes)["verdict"] == "slower"
    assert judge(times, times * np.where(shapes < 50, 2, 1), shapes)["verdict"] == "within noise"


def test_two_calls_get_no_verdict():
    assert judge([1e6] * 2, [9e6] * 50)["verdict"] == "too few calls"
