"""Comparisons that rest on many rounds, of runs whose times are known."""

import math
from functools import cache, partial

import numpy as np
import pytest
from built import Built
from chat_runs import chat
from video_runs import MS, video

import itttrace
from itttrace.comparing import LATENCY, MEMORY, THROUGHPUT
from itttrace.comparing.by_parts import with_proven_loss
from itttrace.comparing.change import Change
from itttrace.comparing.differences import differences
from itttrace.comparing.rounds import PATIENCE, Rounds
from itttrace.comparing.sides import Sides
from itttrace.comparison import Comparison
from itttrace.trace.paired import PairedChange

COMMANDS = Sides("a.py", "b.py")
# By how much a neighbour slows each side in each round. The last round misleads.
SLOWNESS = [(1, 1), (2, 2), (1, 1.004), (1.003, 1), (1, 2), (1, 1), (1.5, 1.5), (1, 1), (2, 1)]


def compared(base, new, metric="latency", slowness=SLOWNESS):
    """`base` and `new` make a run that is slowed by a factor."""

    @cache
    def read(of_base, of_new):
        results = Sides(base(of_base), new(of_new))
        return results, differences(results.map(lambda result: result._analysis))

    rounds = Rounds(COMMANDS)
    for factors in slowness:
        results, found = read(*factors)
        rounds.add(found.changes, found.frames)
    return Comparison(*results, metric=metric, rounds=rounds)


@pytest.mark.slow
def test_the_change_and_its_layer_come_from_all_the_rounds():
    found = compared(lambda slow: video(4 * slow, 10), lambda slow: video(4.2 * slow, 10))
    summary = " ".join(found.summary().split())
    assert summary.startswith("a.py (base) → b.py (new)")
    assert "net: slower, 4.00 ms → 4.20 ms (p10), +5.0%" in summary
    assert "over 9 rounds). conv accounts for 20" in summary
    for table in ("latency", "layers", "types"):
        row = found.table(table).iloc[0]
        assert row["verdict"] == "slower"
        assert row["low_change"] < 0.05 < row["high_change"] < 0.07
    assert found.table("latency")["base_p50_ns"].item() == pytest.approx(4 * MS, rel=0.01)
    assert found.check(3).failed
    assert not found.check(8).failed


@pytest.mark.slow
def test_a_new_function_is_found_beside_one_that_did_not_change():
    def base(slow):
        return video(4 * slow, 20, functions={"decode:1": 5 * slow})

    def new(slow):
        stray = {"log:3": 1} if slow == 1.5 else {}
        return video(4 * slow, 20, functions={"decode:1": 5 * slow, "blur:2": 2 * slow, **stray})

    found = compared(base, new, "iteration")
    functions = found.table("functions")
    assert functions["verdict"].tolist()[:2] == ["slower", "within noise"]
    assert not functions["function"].str.contains("log").any()
    assert functions["delta_ns"][0] == pytest.approx(2 * MS, rel=0.1)
    assert "The largest change is in function blur" in found.summary()
    assert found.table("latency")["verdict"].item() == "within noise"


@pytest.mark.slow
def test_the_whole_that_a_change_is_part_of_is_not_the_last_rounds():
    def run(nms, blur):
        def slowed(slow):
            return video(4 * slow, 20, tasks={"nms": nms}, functions={"blur:2": blur})

        return slowed

    found = compared(run(2, 4), run(7, 10), slowness=[*[(1, 1)] * 7, (3, 1)])
    wholes = found.table("changes").set_index("kind")["whole_change"]
    assert wholes["task"] == pytest.approx(5 / 10, rel=0.02)
    assert wholes["function"] == pytest.approx(6 / 10, rel=0.1)


@pytest.mark.slow
def test_no_number_of_rounds_makes_other_shapes_comparable():
    found = compared(lambda slow: video(4, 5), lambda slow: video(16, 5, (1, 3, 192, 192)))
    assert set(found.table("layers")["verdict"]) == {"not comparable"}
    assert "slower" not in found.summary()


@pytest.mark.slow
def test_the_gate_does_not_pass_rounds_that_could_hide_a_large_loss():
    erratic = [(1, 1.3), (1.5, 1.1), (1.2, 1.25), (1.9, 1.4), (1.1, 1.6), (1.3, 1.2)]

    def run(slow):
        return video(4 * slow, 10)

    found = compared(run, run, slowness=erratic)
    with pytest.raises(itttrace.Error, match=r"after 6 rounds, net may still be [\d.]+% worse"):
        found.check(5)
    assert not found.check(500).failed
    assert "After 6 rounds the range of latency is still wide" in found.notices[0]


@pytest.mark.slow
def test_no_figure_of_a_language_model_is_the_last_rounds():
    def run(slow):
        return chat(step_ms=10 * slow)

    found = compared(run, run, slowness=[(1, 1), (1, 1), (2, 1)])
    (row,) = found.table("generations").to_dict("records")
    assert (row["base_tokens_per_s"], row["new_tokens_per_s"]) == (100, 100)


@pytest.mark.slow
def test_a_slight_change_in_another_metric_is_no_headline():
    def run(megabytes):
        return video(4, 10, peak_mb=megabytes)

    found = compared(run, run, slowness=[(1000, 1015)] * 6)
    assert found.table("metrics").set_index("metric")["verdict"]["memory"] == "larger"
    assert "peak memory: larger" not in found.summary().lower()


def crowded(layer_ms, delay_ms, outside_ms=0.1, timed_every=1):
    """Twenty layers, of which the first takes so long. Each call has its delay in another."""
    built = Built()
    built.model("net", engines=[1])
    now = MS
    for call in range(41):
        start = now
        now += round(outside_ms * MS)
        for layer, time_ms in enumerate([layer_ms, *[1] * 19]):
            end = now + round((time_ms + delay_ms * (layer == call % 20)) * MS)
            if call % timed_every == 0:
                built.layer(f"conv{layer}", now, end)
            now = end
        built.call("net", start, now + 2)
        now += MS
    return built.result()


# Of each side in each round, in ms. They lean one way, but prove nothing.
DELAYS = [(1, 9), (11, 3), (3, 5), (16, 13), (2, 14), (7, 8), (5, 1), (8, 13)]


def crowded_latency(new):
    found = compared(partial(crowded, 1), new, slowness=DELAYS)
    return found.table("latency").iloc[0]


@pytest.mark.slow
def test_layers_prove_a_loss_that_delays_hide_in_every_call():
    row = crowded_latency(partial(crowded, 2))
    assert row["verdict"] == "slower"
    assert 0.04 < row["low_change"] < 1 / 20.1
    assert row["high_change"] > 0.2  # the delays may be the program's own


@pytest.mark.slow
def test_equal_layers_rule_no_change_out():
    row = crowded_latency(partial(crowded, 1))
    assert row["low_change"] < -0.2
    assert row["high_change"] > 0.2


@pytest.mark.slow
def test_time_that_moved_into_a_layer_is_no_change():
    base = partial(crowded, 1, outside_ms=1.1)
    found = compared(base, partial(crowded, 2), slowness=DELAYS)
    assert found.table("latency")["verdict"].item() == "within noise"


@pytest.mark.slow
def test_quicker_layers_do_not_pass_the_gate_for_calls_that_may_be_slower():
    swapped = [(new, base) for base, new in DELAYS]
    found = compared(partial(crowded, 2), partial(crowded, 1), slowness=swapped)
    with pytest.raises(itttrace.Error, match="may still be"):
        found.check(5)


@pytest.mark.slow
def test_layers_that_half_of_the_calls_lack_prove_nothing():
    base = partial(crowded, 1, timed_every=2)
    new = partial(crowded, 1, outside_ms=0.103, timed_every=2)
    assert compared(base, new, slowness=DELAYS).table("latency")["verdict"].item() == "within noise"


@pytest.mark.parametrize(
    ("of_calls", "of_parts", "low"),
    [
        ((0.08, -0.02, 0.2), (0.05, 0.03, 0.07), 0.03),
        ((0.01, -0.02, 0.2), (0.05, 0.03, 0.07), -0.02),
        ((0.08, -0.02, 0.2), (0.01, -0.01, 0.03), -0.02),
        ((0.06, 0.04, 0.08), (0.05, 0.01, 0.09), 0.04),
        ((0.08, -0.02, 0.2), (0.05, math.nan, math.nan), -0.02),
    ],
    ids=["proven", "the calls lost less", "unproven", "vaguer", "too few"],
)
def test_the_parts_move_only_the_low_end(of_calls, of_parts, low):
    change, _, high = of_calls
    found = with_proven_loss(PairedChange(*of_calls, 10), PairedChange(*of_parts, 10))
    assert found == PairedChange(change, low, high, 10)


def change_of(metric, base, new):
    return Change(
        metric=metric, name="net", statistic="", values=Sides(base, new), counts=Sides(1, 1)
    )


@pytest.mark.parametrize(
    ("metric", "values", "notice"),
    [
        (LATENCY, [(1, 1), (1, 1), (1, 2)] * 8, "In 8 of 24 rounds, NEW's latency was far worse"),
        (THROUGHPUT, [(1, 1), (1, 1), (1, 0.5)] * 8, "In 8 of 24 rounds"),
        (MEMORY, [(1, 1), (1, 1), (1, 2)] * 2, "In 2 of 6 rounds"),
        (LATENCY, [(1, 1), (1, 1), (1, 2)] * 2, ""),
        (LATENCY, [(1, 1), (2, 1), (1, 2)] * 8, ""),
        (LATENCY, [(1, 2)] * 24, ""),
    ],
    ids=["time", "rate", "memory", "too few", "on both sides", "in every run"],
)
def test_a_loss_in_only_some_runs_gets_a_notice(metric, values, notice):
    rounds = Rounds(COMMANDS)
    for base, new in values:
        rounds.add([change_of(metric, base, new)], {})
    said = " ".join(each for each in rounds.notices(metric) if "only some runs" in each)
    assert said.startswith(notice)
    assert bool(said) == bool(notice)


@pytest.mark.slow
def test_a_tail_of_too_few_calls_has_one_figure():
    def run(slow):
        return video(4 * slow, 10)

    found = compared(run, run)
    tail = found.table("metrics").set_index("metric").loc["p99"]
    assert tail["verdict"] == "too few calls"
    assert tail["base_value"] == pytest.approx(found.table("latency")["base_p99_ns"].item())


def stopped(values, limit=None, metric=LATENCY):
    """The number of rounds that `ab` would take of these, and their verdict."""
    rounds = Rounds(COMMANDS)
    for base, new in values:
        change = change_of(metric, base, new)
        rounds.add([change], {})
        if len(rounds) % 2 == 0 and rounds.is_settled(metric, limit):
            break
    return len(rounds), rounds.judged(change).verdict


def beside_a_neighbour(chance, factor):
    """Eighty rounds with 1% of noise, in which every other run takes up to twice as long."""
    is_hit = chance.random((80, 2)) < 0.5
    delays = np.where(is_hit, chance.uniform(1.3, 2, (80, 2)), 1)
    return chance.normal(1, 0.01, (80, 2)) * delays * [1, factor]


@pytest.mark.slow
def test_stopping_early_gives_few_false_verdicts_and_misses_little():
    chance = np.random.default_rng(0)
    identical = [stopped(beside_a_neighbour(chance, 1))[1] for _ in range(200)]
    slowed = [stopped(beside_a_neighbour(chance, 1.05))[1] for _ in range(50)]
    assert identical.count("within noise") >= 195
    assert slowed.count("slower") >= 48


def test_a_noisy_machine_settles_for_a_coarser_answer():
    def rounds_taken(noise):
        return stopped([(1 + noise * math.cos(n), 1 + noise * math.sin(n)) for n in range(200)])[0]

    assert rounds_taken(0.01) < PATIENCE
    assert rounds_taken(0.06) == PATIENCE
    assert rounds_taken(0.3) > PATIENCE


@pytest.mark.parametrize(("metric", "sign"), [(LATENCY, 1), (THROUGHPUT, -1)])
def test_a_change_near_the_limit_takes_more_rounds(metric, sign):
    values = [(1 + 0.01 * math.sin(n), 1 + sign * 0.1 + 0.01 * math.cos(n)) for n in range(40)]
    assert stopped(values, 0.5, metric) == (6, "slower")
    assert stopped(values, 0.1, metric)[0] > 10
