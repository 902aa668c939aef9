"""Judging paired rounds, on simulated ones whose true change is known."""

import itertools
import math

import numpy as np
import pytest

from itttrace.trace.alternation import orders
from itttrace.trace.paired import MIN_ROUNDS, paired_change

pytestmark = pytest.mark.portable


def is_certain(found):
    return found.low > 0 or found.high < 0


def test_drift_that_falls_on_both_cancels():
    base = np.geomspace(100, 300, 8)
    found = paired_change(base, base * 1.05)
    assert found.change == pytest.approx(0.05)
    assert 0.04 < found.low < found.high < 0.06


def test_disturbed_rounds_neither_move_the_change_nor_hide_it():
    base = [100, 100, 100, 100, 100, 200, 100, 100, 100, 100]
    found = paired_change(base, [105, 104, 210, 106, 105, 105, 104, 106, 190, 105])
    assert found.change == pytest.approx(0.05, abs=0.003)
    assert is_certain(found)


def test_a_change_as_large_as_a_disturbance_is_found():
    found = paired_change([100] * 7 + [200], [201, 198, 204, 200, 199, 202, 197, 200])
    assert found.change == pytest.approx(1, abs=0.02)
    assert is_certain(found)


def test_a_neighbour_that_keeps_hitting_one_side_gives_no_verdict():
    times = np.array([[100] * 6, [200, 201, 199, 200, 100.5, 101]])
    assert not is_certain(paired_change(*times))
    assert not is_certain(paired_change(*(1 / times), higher_is_better=True))


@pytest.mark.parametrize("power", [1, -1], ids=["times", "rates"])
def test_calm_runs_tell_the_change_though_no_round_has_two(power):
    chance = np.random.default_rng(0)
    base = np.where(np.arange(80) % 2, chance.uniform(130, 200, 80), chance.normal(100, 1, 80))
    new = 1.05 * np.roll(base, 1)
    found = paired_change(base**power, new**power, power < 0)
    assert found.change == pytest.approx(1.05**power - 1, abs=0.003)
    assert is_certain(found)


@pytest.mark.parametrize("power", [1, -1], ids=["times", "rates"])
def test_a_steady_neighbour_that_spared_a_few_runs_of_one_side_gives_no_verdict(power):
    base = np.array([125, 128, 129, 129, 130, 131, 133, 134, 134, 135], float)
    new = np.array([125, 99, 134, 100, 128, 100, 125, 129, 100, 132], float)
    assert not is_certain(paired_change(base**power, new**power, power < 0))


def test_a_change_is_found_though_nearly_every_run_is_late():
    chance = np.random.default_rng(0)
    found = []
    for _ in range(20):
        base, new = np.exp(chance.exponential(0.15, (2, 80)) + chance.normal(0, 0.003, (2, 80)))
        found.append(paired_change(base, 1.05 * new))
    assert sum(map(is_certain, found)) >= 18


NOISES = {
    "a rare calm run": lambda chance, size: -chance.exponential(0.1, size),
    "two levels": lambda chance, size: 0.3 * chance.integers(2, size=size),
    "always late": lambda chance, size: chance.gamma(3, 0.05, size),
    "a crowd that arrives": lambda chance, size: (
        np.linspace(0, 0.3, size[1]) * chance.exponential(size=size)
    ),
}


@pytest.mark.parametrize("noise", NOISES.values(), ids=NOISES)
def test_the_range_holds_whatever_the_noise_is_like(noise):
    chance = np.random.default_rng(0)
    found = [paired_change(*np.exp(noise(chance, (2, 30)))) for _ in range(200)]
    assert sum(map(is_certain, found)) <= 2


@pytest.mark.parametrize(("rounds", "change"), [(MIN_ROUNDS, 0), (50, 0), (8, 0.0002)])
def test_constant_figures_that_hardly_differ_are_no_change(rounds, change):
    found = paired_change([7] * rounds, [7 * (1 + change)] * rounds)
    assert found.change == pytest.approx(change, abs=1e-9)
    assert found.is_within(0.01)
    assert not is_certain(found)


def test_calm_rounds_give_about_students_interval():
    base, new = np.random.default_rng(0).normal(0, 0.01, (2, 20))
    margin = 3.883 * (new - base).std(ddof=1) / math.sqrt(20)  # t for 99.9%, from a table
    found = paired_change(np.exp(base), np.exp(new))
    assert found.high - found.low == pytest.approx(2 * margin, rel=0.1)


def test_swapping_the_sides_inverts_the_range():
    base, new = np.random.default_rng(0).uniform(90, 110, (2, 12))
    inverted = 1 / (1 + paired_change(new, base).high)
    assert 1 + paired_change(base, new).low == pytest.approx(inverted)


def test_rounds_without_both_figures_do_not_count():
    found = paired_change([100] * MIN_ROUNDS + [0], [110] * (MIN_ROUNDS - 1) + [math.nan, 5])
    assert found.rounds == MIN_ROUNDS - 1
    assert found.change == pytest.approx(0.1)
    assert not (found.has_range or is_certain(found) or found.is_within(1))
    assert math.isnan(paired_change([], []).change)


def test_each_contender_comes_first_as_often_as_last():
    rounds = list(itertools.islice(orders("abc", seed=0), 20))
    for one, other in itertools.combinations("abc", 2):
        assert sum(order.index(one) < order.index(other) for order in rounds) == 10
    assert len(set(map(tuple, rounds))) > 2
