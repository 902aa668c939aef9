import pytest
from hypothesis import settings

from support import EXAMPLE, traced

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def googlenet(tmp_path_factory):
    """The result directory of the example script: 12 inferences of GoogLeNet. Tests must not change it."""
    directory = tmp_path_factory.mktemp("googlenet")
    traced(directory, EXAMPLE, "--runs", 12)
    return directory / "result"
