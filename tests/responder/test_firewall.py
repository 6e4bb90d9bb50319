"""Real packets against real nftables."""

import socket
import struct
import time

import pytest

from config.responder import parse_network
from responder.target import Target
from tests.responder.site import (
    Conversation,
    Machine,
    arrives,
    build_site,
    connects,
    datagram_arrives,
    firewall_of,
    gets_through,
    ruleset,
)

PATHS = ["local", "routed", "bridged"]
ACCEPT_ESTABLISHED = """
table inet theirs {
    chain early { type filter hook prerouting priority -350; accept; }
    chain input { type filter hook input priority 0; ct state established accept; }
    chain forward { type filter hook forward priority 0; ct state established accept; }
}
"""


def target(source, victim=None):
    return Target(parse_network(source), victim and parse_network(victim))


@pytest.mark.parametrize("path", PATHS)
def test_an_address_block_stops_new_and_open_connections_and_nobody_elses(network, path):
    site = build_site(network, path)
    site.guard.firewall(ACCEPT_ESTABLISHED)
    theirs, firewall = ruleset(site.guard), firewall_of(site.guard, network)
    for version in (4, 6):
        with Conversation(site.attacker, site.server, version) as open_connection:
            assert open_connection.carries()
            firewall.replace({target(site.attacker.ip[version]): 60})
            assert not open_connection.carries()
        assert not connects(site.attacker, site.server, version)
        assert not datagram_arrives(site.attacker, site.server, version)
        assert gets_through(site.client, site.server, version)
        firewall.replace({})
        assert gets_through(site.attacker, site.server, version)
    assert ruleset(site.guard) == theirs


@pytest.mark.parametrize("path", PATHS)
def test_a_forgeable_source_loses_only_new_flows_to_the_victim(network, path):
    site = build_site(network, path)
    firewall = firewall_of(site.guard, network)
    for version in (4, 6):
        neighbour = Machine(site.server.host, {version: site.server.ip[version] + "1"})
        neighbour.host.address(neighbour.ip[version] + ("/24" if version == 4 else "/32 nodad"))
        with Conversation(site.attacker, site.server, version) as open_connection:
            firewall.replace({target(site.attacker.ip[version], site.server.ip[version]): 60})
            assert open_connection.carries()
        assert not connects(site.attacker, site.server, version)
        assert not datagram_arrives(site.attacker, site.server, version)
        ping = ("ping", "-c", 1, "-W", 0.2, site.server.ip[version])
        assert site.attacker.host.run(*ping, check=False).returncode == 1
        assert gets_through(site.attacker, neighbour, version)
        assert gets_through(site.client, site.server, version)
        assert gets_through(site.server, site.attacker, version)
        with site.server.socket(version, socket.SOCK_DGRAM) as asker:
            with site.attacker.socket(version, socket.SOCK_DGRAM) as answerer:
                asker.sendto(b"question", answerer.getsockname())
                answerer.sendto(b"answer", answerer.recvfrom(100)[1])
            assert arrives(asker)


@pytest.mark.parametrize("seen_as", ["10.0.1.1", "10.0.2.10"])
def test_a_victim_behind_nat_is_found_under_either_address(network, seen_as):
    site = build_site(network)
    site.guard.firewall("table ip nat { chain in { type nat hook prerouting priority -100; dnat to 10.0.2.10; }; }")
    firewall_of(site.guard, network).replace({target(site.attacker.ip[4], seen_as): 60})
    with site.server.socket(4, port=80) as listener, site.attacker.socket(4) as bad, site.client.socket(4) as good:
        listener.listen()
        good.settimeout(5)
        assert good.connect_ex(("10.0.1.1", 80)) == 0
        assert bad.connect_ex(("10.0.1.1", 80)) != 0


@pytest.mark.parametrize("victim", [None, "10.0.1.10"])
def test_a_bridge_drops_tagged_frames_too(network, victim):
    site = build_site(network, "bridged")
    addresses = socket.inet_aton(site.attacker.ip[4]) + socket.inet_aton(site.server.ip[4])
    header = bytearray(struct.pack("!BBHIBBH", 0x45, 0, 28, 0, 64, socket.IPPROTO_UDP, 0) + addresses)
    header[10:12] = (0xFFFF - sum(struct.unpack("!10H", header)) % 0xFFFF).to_bytes(2)
    frame = bytes.fromhex("ffffffffffff 020000000066 8100 0007 0800") + header + struct.pack("!4H", 9, 9, 8, 0)

    def crosses():
        with site.server.host.entered():
            receiver = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(0x0800))
        with receiver, site.attacker.host.entered(), socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as sender:
            receiver.settimeout(0.2)
            sender.sendto(frame, ("eth0", 0))
            try:
                while addresses not in receiver.recv(2000):
                    pass
            except TimeoutError:
                return False
            return True

    assert crosses()
    firewall_of(site.guard, network).replace({target(site.attacker.ip[4], victim): 60})
    assert not crosses()


def test_an_ipv6_source_cannot_move_within_its_prefix(network):
    site = build_site(network)
    moved = Machine(site.attacker.host, {6: "fd00:1:0:66::beef"})
    moved.host.address("fd00:1:0:66::beef/32 nodad")
    assert gets_through(moved, site.server, 6)
    firewall_of(site.guard, network).replace({target("fd00:1:0:66::/64"): 60})
    assert not connects(moved, site.server, 6)
    assert gets_through(site.client, site.server, 6)


def test_the_kernel_ends_each_of_two_overlapping_blocks_by_itself(network):
    site = build_site(network)
    assert gets_through(site.client, site.server)
    firewall_of(site.guard, network).replace({target("10.0.1.0/24"): 2, target(site.attacker.ip[4]): 365 * 86400})
    assert not connects(site.client, site.server)
    time.sleep(2)
    assert gets_through(site.client, site.server)
    assert not connects(site.attacker, site.server)


@pytest.mark.parametrize(
    "damage",
    [
        "flush ruleset",
        "delete table bridge weir",
        "flush table inet weir",
        "flush set inet weir sources4_32",
        "delete element bridge weir pairs6 { fd00::1 . fd00::2 }",
        "add element inet weir sources4_32 { 10.9.9.9 }",
        "add table inet weir { flags dormant; }",
        "add chain inet weir prerouting { policy drop; }",
    ],
)
def test_any_damage_to_the_tables_is_noticed(network, damage):
    host = network.host("guard")
    firewall = firewall_of(host, network)
    timers = {target("10.0.0.1"): 600, target("fd00:1::/48"): 900, target("fd00::1", "fd00::2"): 60}
    assert firewall.agrees_with({})
    firewall.replace(timers)
    assert firewall.add(target("10.0.0.1"), 100)
    assert not firewall.agrees_with(timers)
    timers[target("10.0.0.1")] = 100
    assert firewall.agrees_with(timers)
    assert not firewall.was_disturbed()
    host.firewall(damage)
    assert firewall.was_disturbed()
    assert not firewall.agrees_with(timers)
