"""The metadata of Windows' energy meters. tests/windows/test_sensors.py reads whole stand-ins."""

import struct
from contextlib import suppress
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from itttrace.monitor import energy_meter


@pytest.mark.parametrize(
    ("channels", "domains"),
    [
        (["RAPL_Package0_PKG", "RAPL_Package0_PP1"], ["package-0", "uncore"]),
        (["RAPL_Package0_PP0", "RAPL_Package1_PP0"], ["package-0/core", "package-1/core"]),
        (["RAPL_Package0_PKG", "RAPL_Package0_PKG"], ["package-0", "package-0#2"]),
        (["RAPL_Package0_Core3_CORE"], ["RAPL_Package0_Core3_CORE"]),
    ],
)
def test_rapl_is_named_as_on_linux_and_no_name_comes_twice(channels, domains):
    meters = [SimpleNamespace(channels=[(0, name)], picowatt_hours=int) for name in channels]
    names = [sensor.name for sensor in energy_meter._sensors_of(meters)]
    assert names == [f"energy.{domain}" for domain in domains]


@given(st.integers(0, 3), st.binary(min_size=60, max_size=200))
def test_any_metadata_gives_named_channels_or_is_cut_short(version, metadata):
    with suppress(struct.error):
        for _, name in energy_meter.channels(version, metadata):
            assert name and "\0" not in name
