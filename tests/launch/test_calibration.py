import json

import pytest

import itttrace
from itttrace.launch import calibration
from support import cli, traced


@pytest.fixture
def kept(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (tmp_path / "itttrace").mkdir()
    return tmp_path / "itttrace" / "calibration.json"


def test_the_ceilings_travel_with_later_results(kept, tmp_path):
    assert "f32_gflops_per_s" in cli("doctor", "--calibrate").stdout
    ceilings = calibration.stored()
    assert 1 < ceilings["f32_gflops_per_s"] < 1e5 and 0.2 < ceilings["memory_gbytes_per_s"] < 1e4
    traced(tmp_path, "sequence_lengths.py", 8, 8)
    kept.unlink()
    assert itttrace.load(tmp_path / "result")._trace.run.calibration == ceilings


def test_those_of_another_cpu_are_ignored(kept):
    for machine, expected in ((calibration._identity(), {"f32_gflops_per_s": 9}), (["8086", "1"], {})):
        kept.write_text(json.dumps({"machine": machine, "ceilings": {"f32_gflops_per_s": 9}}))
        assert calibration.stored() == expected


@pytest.mark.parametrize("ceilings", ["", "[]", "null", '{"a": "b"}', '{"a": NaN}', '{"a": -1}', '{"a": null}'])
def test_a_damaged_file_is_no_calibration(kept, ceilings):
    assert calibration.stored() == {}
    kept.write_text(f'{{"machine": {json.dumps(calibration._identity())}, "ceilings": {ceilings}}}')
    assert calibration.stored() == {}
