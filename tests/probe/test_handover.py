"""What the probe notes of a call's inputs, against what OpenVINO really did with them."""

import pytest

from itttrace import sources
from itttrace.analysis.calls import copies
from itttrace.trace.facts import Form, GivenInput, Handover
from support import PROGRAMS, cli

ARRAY = GivenInput("data", "f32", Form.ARRAY, elements=16, size_bytes=64, type="float32")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("handovers") / "result"
    return directory, cli("run", "-q", "-o", directory, PROGRAMS / "handovers.py").stdout.split()


@pytest.fixture(scope="module")
def handovers(run):
    directory, _ = run
    return {model.name: model.handovers for model in sources.read(directory).facts.models.values()}


def test_a_copy_is_seen_where_openvino_made_one(run, handovers):
    _, copied = run
    seen = [
        name
        for name, (*_, last) in handovers.items()
        if copies.converted(last) or copies.shareable_bytes(last)
    ]
    assert seen == copied == ["copied", "doubles", "transposed", "read_only"]


def test_the_switches_of_each_way_to_call(handovers):
    assert handovers["copied"][-1] == Handover((ARRAY,), False, False, output_bytes=64)
    assert handovers["shared"][-1] == Handover((ARRAY,), True, True, output_bytes=64)
    assert handovers["called"] == [Handover((ARRAY,), True, False)]
    assert handovers["queued"] == [Handover((ARRAY,), True)]


def test_only_calls_1_2_4_8_and_16_of_20_are_looked_at(handovers):
    assert len(handovers["copied"]) == 5


def test_no_data_is_stored(run):
    directory, _ = run
    (facts,) = directory.glob("facts/*.jsonl")
    lines = [line for line in facts.read_text().splitlines() if '"handover"' in line]
    assert lines
    assert not any("123456" in line for line in lines)
