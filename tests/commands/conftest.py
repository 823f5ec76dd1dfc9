import pytest

from tests.support.index import Index
from tests.support.world import World, publish, publish_pytest


@pytest.fixture(scope="session")
def shared_index(tmp_path_factory):
    with Index(tmp_path_factory.mktemp("index")) as index:
        publish(index)
        publish_pytest(index)
        for version in "1.0", "1.1", "1.2", "2.0", "2.1":
            index.add("helper", version, {"helper.py": f"VERSION = {version}\n"})
        yield index


@pytest.fixture
def world(tmp_path, tmp_path_factory, shared_index):
    """An empty folder and store, with an index and a cache that the tests share."""
    return World(tmp_path, shared_index, tmp_path_factory.getbasetemp() / "shared-cache")


@pytest.fixture
def own_world(tmp_path):
    """With an empty index and an empty cache of its own."""
    with Index(tmp_path / "index") as index:
        yield World(tmp_path, index, tmp_path / "cache")
