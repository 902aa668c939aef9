"""GPU and NPU, against a stand-in for their events and counters."""

import pytest

import itttrace
from support import cli


def run(directory, device, *flags):
    done = cli("run", "-o", directory, *flags, "standin/offload.py", device)
    return done, itttrace.load(directory)


@pytest.mark.parametrize("device", ["GPU", "NPU"])
def test_counters_stay_off_unless_asked_and_enqueue_time_is_no_layer_time(tmp_path, device):
    done, result = run(tmp_path, device, "--detail", "kernels")
    assert done.stdout == "False\n"
    assert "--perf-counters" in done.stderr
    assert result.table("layers").empty
    assert (result.table("inferences")["duration_ns"] >= 5e6).tolist() == [True] * 5


@pytest.mark.parametrize("device", ["GPU", "NPU"])
def test_counters_give_the_time_on_the_device(tmp_path, device):
    done, result = run(tmp_path, device, "--perf-counters")
    assert done.stdout == "True\n"
    (layer,) = result.table("layers").to_dict("records")
    expected = {"layer": "conv", "device": device, "source": "counters", "count": 5, "total_ns": 20e6, "p50_ns": None}
    assert {name: layer[name] for name in expected} == expected
    assert result.notices == []
