"""The load of Windows' adapters, from constructed readings of their engines."""

import pytest

from itttrace.monitor.engines import Load


def instance(pid=4, adapter=1, engine=0, kind="Compute"):
    return f"pid_{pid}_luid_0x00000000_0x{adapter:08X}_phys_0_eng_{engine}_engtype_{kind}"


@pytest.mark.parametrize(
    ("adapters", "names"),
    [
        ([["3D", "Copy", "Neural", ""], ["Neural"]], ["gpu.busy", "npu.busy"]),
        ([["3D", "Copy"], ["3D", "3D"], ["3D", "Compute_0"]], ["gpu-0.busy", "gpu-1.busy"]),
        ([["Compute", ""]], ["npu.busy"]),
        ([[""]], []),
    ],
)
def test_adapters_are_told_apart_by_their_engines(adapters, names):
    reading = {"_Total": 0}
    for adapter, kinds in enumerate(adapters):
        reading |= {instance(4, adapter, engine, kind): 0 for engine, kind in enumerate(kinds)}
    assert [sensor.name for sensor in Load(lambda: reading).sensors()] == names


def test_busy_time_outlives_its_process_and_never_falls():
    readings = [
        {instance(8): 1000},
        {instance(8): 1005, instance(9): 20},
        {instance(9): 30},
        {},
        {instance(9): 50},
        {instance(9): 7},  # another process with that id
    ]
    (npu,) = Load(iter(readings).__next__).sensors()
    assert [npu.read() for _ in readings[1:]] == [25, 35, 35, 85, 92]


@pytest.mark.parametrize("leap", [28_700_000_000, -13_800_000_000])
def test_an_adapter_that_counts_more_time_than_has_passed_gives_no_figure(leap):
    counts = [50_000_000_000, 50_000_000_000 + leap, 50_000_000_001 + leap]
    readings = [
        {instance(adapter=1): count, instance(adapter=2): turn} for turn, count in enumerate(counts)
    ]
    faulty, sound = Load(iter(readings).__next__).sensors()
    for turn in (1, 2):
        with pytest.raises(ValueError, match="more busy time than had passed"):
            faulty.read()
        assert sound.read() == turn
