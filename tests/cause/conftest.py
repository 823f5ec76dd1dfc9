import pytest

from tests.support.index import Index
from tests.support.world import World


@pytest.fixture
def world(tmp_path):
    """With an empty index and an empty cache of its own."""
    with Index(tmp_path / "index") as index:
        yield World(tmp_path, index, tmp_path / "cache")
