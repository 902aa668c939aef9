import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from support import EXAMPLE, WINDOWS, traced

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    max_examples=60,
    # A busy machine is no reason to fail.
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# pytest imports readline, which sets this for its workers. Sentences would be wrapped only there.
os.environ.pop("COLUMNS", None)

# Started in the background or by nohup, pytest ignores these, and so would the programs it starts.
signal.signal(signal.SIGINT, signal.default_int_handler)
if not WINDOWS:
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture(scope="session")
def googlenet(tmp_path_factory):
    """The result directory of the example script: 12 inferences of GoogLeNet.

    It ran at the device's default precision, which is bf16 on some CPUs. Tests must not change it.
    """
    directory = tmp_path_factory.mktemp("googlenet")
    traced(directory, EXAMPLE, "--runs", 12)
    return directory / "result"
