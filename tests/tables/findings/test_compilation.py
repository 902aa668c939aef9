"""Findings about compiling."""

import pytest
from looping import MS, Loop, raised

from itttrace.trace.facts import RuntimeLayer
from support import traced


@pytest.mark.parametrize(
    ("compile_ms", "infer_ms", "cache_hit", "expected"),
    [
        (300, 1, False, True),
        (300, 1, True, False),
        (300, 1, None, False),
        (100, 1, False, False),
        (300, 250, False, False),
        (11_000, 20_000, False, True),
    ],
)
def test_a_compilation_that_a_cache_would_save(compile_ms, infer_ms, cache_hit, expected):
    run = Loop()
    run.compile("net", compile_ms * MS, cache_hit=cache_hit)
    run.infer(conv=infer_ms * MS)
    stakes = {rule: found.at_stake_ns for rule, found in raised(run.result()).items()}
    assert stakes == ({"uncached_compile": compile_ms * MS} if expected else {})


@pytest.mark.slow
def test_a_real_cache_ends_the_finding_about_it(tmp_path):
    program = ["bad_habits.py", "cached_compile", tmp_path / "cache"]
    cold = traced(tmp_path / "cold", *program)
    warm = traced(tmp_path / "warm", *program)
    assert cold.table("models")["cache_hit"].tolist() == [False]
    assert "uncached_compile" not in raised(warm)


def test_compiling_in_a_loop_costs_all_but_the_first(tmp_path):
    result = traced(tmp_path, "bad_habits.py", "repeated_compile")
    compilations = result.table("stages").query("stage == 'compile'")
    found = raised(result)["repeated_compile"]
    assert found.at_stake_ns == compilations["total_ns"].iloc[1:].sum()
    assert "4 times" in found.evidence


def test_different_models_are_no_repetition():
    run = Loop()
    for width in range(3):
        layer = RuntimeLayer("fc", "FullyConnected", output_shapes=((1, width),))
        run.compile(f"net{width}", 150 * MS, called="net", runtime={"fc": layer})
    assert raised(run.result()) == {}


def thirty(*caches):
    run = Loop()
    for number, cache_enabled in enumerate(caches):
        facts = {"cache_hit": False, "cache_enabled": cache_enabled}
        run.compile(f"net{number}", (100 + number) * MS, **facts)
    return run.result().table("findings")


@pytest.mark.parametrize(
    ("cache_enabled", "evidence", "advice"),
    [
        (False, "with the cache off", "Before compiling, set"),
        (True, "and missed the cache", "If this was the first run"),
        (None, "and did not come from a cache", "This result does not show"),
    ],
)
def test_many_short_compilations_are_one_finding(cache_enabled, evidence, advice):
    (found,) = thirty(*[cache_enabled] * 30).itertuples()
    assert found.at_stake_ns == sum(range(100, 130)) * MS
    assert found.model == "net29"
    assert found.evidence.startswith(f"Compiling 30 models took 3.44 s {evidence};")
    assert found.advice.startswith(advice)
    assert ("CACHE_DIR" in found.advice) == (cache_enabled is not True)


def test_the_advice_is_for_most_of_the_compiling():
    (found,) = thirty(*[True] * 5, *[False] * 25).itertuples()
    assert "with the cache off for 25 of them" in found.evidence


def test_models_from_different_files_are_no_repetition():
    run = Loop()
    for number in range(3):
        run.compile(f"net{number}", MS, called="net", inputs={"x": "[1]"}, file=f"{number}.xml")
    assert raised(run.result()) == {}


@pytest.mark.slow
def test_many_real_compilations(tmp_path):
    result = traced(tmp_path, "bad_habits.py", "many_compiles")
    (found,) = result.table("findings").query("rule == 'uncached_compile'").itertuples()
    assert found.at_stake_ns == result.table("stages")["total_ns"].sum()
    assert found.evidence.startswith("Compiling 20 models took")
    assert "with the cache off;" in found.evidence
