"""GPU and NPU, against a stand-in for their events and counters."""

import pytest

import itttrace
from support import cli, slow


def run(directory, device, *flags):
    done = cli("run", "-o", directory, *flags, "standin/offload.py", device)
    return done, itttrace.load(directory)


@pytest.mark.parametrize("device", ["GPU", slow("NPU")])
def test_counters_stay_off_unless_asked_and_enqueue_time_is_no_layer_time(tmp_path, device):
    done, result = run(tmp_path, device, "--detail", "kernels")
    assert done.stdout == "False\n"
    assert "--perf-counters" in done.stderr
    assert result.table("layers").empty
    assert (result.table("inferences")["duration_ns"] >= 5e6).tolist() == [True] * 5


@pytest.mark.parametrize("device", [slow("GPU"), "NPU"])
def test_counters_give_the_time_on_the_device(tmp_path, device):
    done, result = run(tmp_path, device, "--perf-counters")
    assert done.stdout == "True\n"
    (layer,) = result.table("layers").to_dict("records")
    assert layer["layer"] == "conv"
    assert layer["device"] == device
    assert layer["source"] == "counters"
    assert layer["count"] == 5
    assert layer["total_ns"] == 20e6
    assert layer["p50_ns"] is None
    assert result.notices == []
