import pytest

from sensor.content.automaton import VALUE
from tests.sensor.dialogues import Talk, finals


def shown(record):
    return {name: int(record[name]) for name in VALUE if record[name]}


@pytest.fixture
def hear(tmp_path):
    """The features that are not zero after a dialogue on an odd port.

    A turn is bytes that start with > for the client or < for the server, or seconds to wait. With `piece`, every turn
    is sent in segments of that size. `lose` lists the turns that the capture misses.
    """

    def hear(*turns, piece=60000, lose=(), port=4444):
        talk = Talk(dport=port).open()
        for number, turn in enumerate(turns):
            if not isinstance(turn, bytes):
                talk.wait(turn)
                continue
            before = len(talk.packets)
            for start in range(1, len(turn), piece):
                (talk.client if turn.startswith(b">") else talk.server)("PA", turn[start : start + piece])
            if number in lose:
                del talk.packets[before:]
        (hear.record,) = finals(tmp_path, talk.close().packets, max_connections=64, max_window=64, max_hosts=64)
        return shown(hear.record)

    return hear


@pytest.fixture
def logins(hear):
    """Attempts, failures and success."""

    def logins(*turns, **how):
        found = hear(*turns, **how)
        return tuple(found.get(name, 0) for name in ("login_attempts", "login_failures", "login_success"))

    return logins
