import signal

import pytest
from hypothesis import settings

from support import EXAMPLE, traced

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# Started in the background or by nohup, pytest ignores these, and the programs that it starts would too.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture(scope="session")
def googlenet(tmp_path_factory):
    """The result directory of the example script: 12 inferences of GoogLeNet. Tests must not change it."""
    directory = tmp_path_factory.mktemp("googlenet")
    traced(directory, EXAMPLE, "--runs", 12)
    return directory / "result"
