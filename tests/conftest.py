import os
from ctypes.util import find_library
from pathlib import Path

import pytest

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")  # idle threads spin, and starve the tests beside them


def require(condition, reason):
    """Skip a test that this machine cannot run. CI must be able to run them all, so there it fails."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets and captures."""
    folder = os.environ.get("WEIR_DATA", "")
    require(folder and Path(folder).is_dir(), "set WEIR_DATA to the folder of public test data")
    return Path(folder)


@pytest.fixture(scope="session")
def libpcap():
    require(find_library("pcap"), "filters need libpcap")


@pytest.fixture(autouse=True)
def own_places(tmp_path_factory, monkeypatch):
    """Keep every test away from the database and sockets of whoever runs it."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


def pytest_collection_modifyitems(items):
    """The container takes longest, so it starts first while the other worker goes through the rest."""
    items.sort(key=lambda item: item.path.parent.name != "systemd")
