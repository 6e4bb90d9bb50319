"""A small site in namespaces, and real traffic with which to try its firewall."""

import json
import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, closing
from dataclasses import dataclass

from bus.keys import make_keys
from responder.firewall import Firewall
from tests.conftest import require
from tests.lab.network import Host

PATIENCE = 0.2
"""Seconds after which an unanswered packet counts as dropped. A veth pair delivers within the sender's system call."""


def require_lab(*tools):
    require(os.geteuid() == 0, "network namespaces need root")
    for tool in ("ip", "nft", "ethtool", *tools):
        require(shutil.which(tool), f"{tool} is not installed")


@dataclass
class Machine:
    host: Host
    ip: dict[int, str]
    """By IP version."""

    def socket(self, version, kind=socket.SOCK_STREAM, port=0):
        with self.host.entered():
            made = socket.socket(socket.AF_INET if version == 4 else socket.AF_INET6, kind)
        made.settimeout(PATIENCE)
        made.bind((self.ip[version], port))
        return made


@dataclass
class Site:
    attacker: Machine
    client: Machine
    server: Machine
    guard: Host
    """Where the firewall is: the server itself, a router or a bridge."""
    switch: Host


def build_site(network, path="routed"):
    """The attacker and the client share a switch. Each machine has an IPv6 /64 of its own."""
    attacker, client, server = (network.host(name) for name in ("attacker", "client", "server"))
    guard = server if path == "local" else network.host("guard")
    switch = network.switch(attacker, client, guard)
    if path != "local":
        network.link(guard, server, ("eth1", "eth0"))
    if path == "bridged":
        guard.ip("link add br0 type bridge", "link set eth0 master br0", "link set eth1 master br0", "link set br0 up")
    side = 2 if path == "routed" else 1
    machines = [_machine(attacker, 1, 66), _machine(client, 1, 20), _machine(server, side, 10)]
    if path == "routed":
        for interface, subnet in (("eth0", 1), ("eth1", 2)):
            guard.address(f"10.0.{subnet}.1/24", interface)
            guard.address(f"fd00:{subnet}::1/32", interface)
        guard.sysctl("ipv4.ip_forward", 1)
        guard.sysctl("ipv6.conf.all.forwarding", 1)
        for host, subnet in ((attacker, 1), (client, 1), (server, 2)):
            host.ip(f"route add default via 10.0.{subnet}.1", f"route add default via fd00:{subnet}::1")
    return Site(*machines, guard, switch)


def _machine(host, subnet, number):
    machine = Machine(host, {4: f"10.0.{subnet}.{number}", 6: f"fd00:{subnet}:0:{number}::1"})
    host.ip(f"address add {machine.ip[4]}/24 dev eth0", f"address add {machine.ip[6]}/32 dev eth0 nodad")
    return machine


class Conversation(ExitStack):
    """An open TCP connection."""

    def __init__(self, source, target, version=4):
        super().__init__()
        with target.socket(version) as listener:
            listener.listen()
            listener.settimeout(10)
            self._near = self.enter_context(source.socket(version))
            self._near.settimeout(10)
            self._near.connect(listener.getsockname())
            self._far = self.enter_context(listener.accept()[0])
        self._far.settimeout(PATIENCE)

    def carries(self):
        self._near.send(b"x")
        return arrives(self._far)


def arrives(receiver):
    try:
        return bool(receiver.recv(100))
    except TimeoutError:
        return False


def connects(source, target, version=4, seconds=PATIENCE):
    with target.socket(version) as listener, source.socket(version) as caller:
        listener.listen()
        caller.settimeout(seconds)
        return caller.connect_ex(listener.getsockname()) == 0


def gets_through(source, target, version=4):
    """For where it is expected: a busy machine or a first neighbour look-up may take its time."""
    return connects(source, target, version, seconds=5)


def datagram_arrives(source, target, version=4):
    with target.socket(version, socket.SOCK_DGRAM) as receiver, source.socket(version, socket.SOCK_DGRAM) as sender:
        sender.sendto(b"x", receiver.getsockname())
        return arrives(receiver)


def ruleset(host):
    return host.run("nft", "list", "ruleset").stdout


def firewall_of(host, stack):
    """A Firewall whose commands run in the host, for as long as the stack is open."""
    stack.enter_context(host.entered())
    return stack.enter_context(closing(Firewall()))


def write_settings(path, **sections):
    lines = []
    for section, keys in sections.items():
        lines += [f"[{section}]", *(f"{key} = {json.dumps(value)}" for key, value in keys.items())]
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(lines))
    return path


def add_central_host(network, site, folder):
    """A host for storage, with a link of its own to the guard. Returns it, its configuration and the guard's."""
    central = network.host("central")
    network.link(site.guard, central, ("eth2", "eth0"))
    site.guard.address("10.0.9.1/24", "eth2")
    central.address("10.0.9.2/24")
    bus = {"storage": "tcp://10.0.9.2:5555", "publish": "tcp://10.0.9.2:5556", "keys": "keys"}
    homes = folder / "central", folder / "gateway"
    configs = [write_settings(home / "weir.toml", bus=bus, storage={"database": "alerts.db"}) for home in homes]
    keys = [make_keys(home / "keys") for home in homes]
    shutil.copy(keys[0], homes[1] / "keys/server.key")
    shutil.copy(keys[1], homes[0] / "keys/stages/gateway.key")
    return central, *configs


def stop(process):
    process.terminate()
    try:
        return process.wait(10)
    except subprocess.TimeoutExpired:
        return None
