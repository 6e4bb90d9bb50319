import shutil
import socket

import pytest
import zmq

from bus.keys import make_keys
from bus.links import EndpointBusy, Links
from bus.outbox import Outbox
from bus.subscription import Subscription
from config.errors import WeirError
from config.settings import load_settings
from tests.wiring import collect, deliver, findings, running_storage


def test_a_socket_file_is_private_and_has_one_owner(tmp_path):
    endpoint = f"ipc://{tmp_path}/a.sock"
    with Links() as first, Links() as second:
        first.bind(zmq.PUB, endpoint)
        assert (tmp_path / "a.sock").stat().st_mode & 0o777 == 0o600
        with pytest.raises(EndpointBusy):
            second.bind(zmq.PUB, endpoint)
    with Links() as third:
        third.bind(zmq.PUB, endpoint)


def test_a_file_in_the_way_is_kept(tmp_path):
    (tmp_path / "notes").write_text("mine")
    with Links() as links, pytest.raises(WeirError, match="not a socket"):
        links.bind(zmq.PUB, f"ipc://{tmp_path}/notes")
    assert (tmp_path / "notes").read_text() == "mine"


def test_a_socket_works_in_a_deep_folder(tmp_path):
    endpoint = f"ipc://{tmp_path}/{'deep' * 40}/a.sock"
    with Links() as links:
        pull = links.bind(zmq.PULL, endpoint)
        links.connect(zmq.PUSH, endpoint).send(b"hello")
        assert pull.poll(5000)


@pytest.mark.parametrize("host", ["*", "0.0.0.0", "[::]"])
def test_listening_beyond_loopback_needs_keys(host):
    with Links() as links, pytest.raises(WeirError, match="needs keys"):
        links.bind(zmq.PUB, f"tcp://{host}:5556", "subscribers")


def test_taking_reports_over_tcp_needs_keys_even_on_loopback():
    with Links() as links, pytest.raises(WeirError, match="needs keys"):
        links.bind(zmq.ROUTER, "tcp://127.0.0.1:5555")


def test_keys_are_private_and_never_replaced(tmp_path):
    public = make_keys(tmp_path / "keys").read_text()
    assert make_keys(tmp_path / "keys").read_text() == public
    assert (tmp_path / "keys/host.key_secret").stat().st_mode & 0o777 == 0o600


def free_port():
    """With the next one free too, as a rule: the kernel hands `bind` odd ports."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def test_each_key_may_do_only_what_its_folder_says(tmp_path):
    endpoints = {f"bus.{link}": f"tcp://127.0.0.1:{free_port()}" for link in ("publish", "storage")}
    hosts = {}
    for name in ("central", "edge-1", "edge-2", "reader", "stranger"):
        make_keys(tmp_path / name)
        shutil.copy(tmp_path / "central/host.key", tmp_path / name / "server.key")
        hosts[name] = load_settings(None, endpoints | {"bus.keys": str(tmp_path / name)})
    with running_storage(hosts["central"]):
        for name, audience in (("edge-1", "stages"), ("edge-2", "stages"), ("reader", "subscribers")):
            shutil.copy(tmp_path / name / "host.key", tmp_path / "central" / audience / f"{name}.key")
        for name in ("edge-1", "edge-2"):
            deliver(hosts[name], findings("same packets", sensor=name))
        with Links(hosts["reader"].bus.keys) as reader, Links(hosts["stranger"].bus.keys) as stranger, Links() as plain:
            allowed, *refused = (
                Subscription(links, endpoints["bus.publish"], 0) for links in (reader, stranger, plain)
            )
            assert [event["host"] for event in collect(allowed, 2)] == ["edge-1", "edge-2"]
            deliver(hosts["central"], findings("live"))
            assert len(collect(allowed, 1)) == 1
            assert [collect(subscription, 1, seconds=0.5) for subscription in refused] == [[], []]
            outbox = Outbox(reader, endpoints["bus.storage"])
            outbox.add(findings("from a reader"))
            assert not outbox.flush(0.7)
