import pytest

from itttrace.monitor.shared_reading import SharedReading


def test_it_is_taken_once_for_each_round_of_sensors():
    reading = SharedReading(iter(range(9)).__next__)
    assert [reading.serve(sensor) for sensor in "abcabcc"] == [0, 0, 0, 1, 1, 1, 2]


def test_after_a_failure_nobody_gets_the_old_one():
    reading = SharedReading([1].pop)
    assert reading.serve("a") == 1
    for sensor in "ab":
        with pytest.raises(IndexError):
            reading.serve(sensor)
