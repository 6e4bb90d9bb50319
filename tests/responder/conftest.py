import pytest

from tests.lab.network import Network
from tests.responder.site import require_lab


@pytest.fixture
def network():
    require_lab()
    with Network() as network:
        yield network
