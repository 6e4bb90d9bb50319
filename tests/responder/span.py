"""The whole of Weir: a sensor on a switch's mirrored port, and a responder on the gateway, reached over CURVE."""

import select
import socket
import struct
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from typing import NamedTuple

from bus.links import Links
from bus.subscription import Subscription
from config.settings import load_settings
from responder.host import RULESET
from storage.blocks import list_responders
from storage.database import open_database
from storage.health import list_sensors
from tests.console.running import WEIR
from tests.lab.network import wait_until
from tests.responder.site import Machine, add_central_host, build_site, ruleset

ATTACKS = {
    "nmap scan": ("timeout", 20, "nmap", "-n"),
    "SYN flood": ("timeout", 20, "hping3", "-n", "-q", "-S", "-p", 80, "-i", "u200", "-c", 10_000),
}
SO_TIMESTAMP = 29
PATIENCE = 20


class Trial(NamedTuple):
    attacker: Machine
    victim: Machine
    alert: dict
    to_subscriber: float
    """Seconds from the first packet on the span."""
    to_kernel: float
    """Seconds from when storage began to commit the alert until the gateway's kernel announced the new rules."""


class Span:
    def __init__(self, network, folder):
        self.site = site = build_site(network)
        self._sensor, config, gateway_config = add_central_host(network, site, folder)
        network.link(site.switch, self._sensor, ("mirror", "span"))
        for port in ("port0", "port1", "port2"):
            site.switch.run("tc", "qdisc", "add", "dev", port, "ingress")
            mirror = "protocol all u32 match u32 0 0 action mirred egress mirror dev mirror"
            site.switch.run("tc", "filter", "add", "dev", port, "parent", "ffff:", *mirror.split())
        with site.server.host.entered():
            network.enter_context(socket.create_server(("", 80)))

        stages = [("storage",), ("detector",), ("sensor", "-i", "span")]
        self._processes = [self._sensor.start(WEIR, *stage, "--config", config) for stage in stages]
        self._processes.append(site.guard.start(WEIR, "responder", "--enforce", "--config", gateway_config))
        settings = load_settings(config)
        self._sensor.wait_for_port(5557)
        self.database = network.enter_context(open_database(settings.storage.database))
        wait_until(self._is_ready, "every stage to report", 600)
        with self._sensor.entered():
            self._subscription = Subscription(network.enter_context(Links(settings.bus.keys)), settings.bus.publish)
        wait_until(lambda: self._subscription.receive() is None or self._subscription.connected, "the subscriber")
        self._numbers = count(100)

    def attack(self, name):
        """From a new address of the attacker's own, on a new one of the server's, so that no trial affects another."""
        number = next(self._numbers)
        attacker = Machine(self.site.attacker.host, {4: f"10.0.1.{number}"})
        victim = Machine(self.site.server.host, {4: f"10.0.2.{number}"})
        attacker.host.ip("address flush dev eth0 scope global", f"address add {attacker.ip[4]}/24 dev eth0")
        attacker.host.ip("route replace default via 10.0.1.1")
        victim.host.address(f"{victim.ip[4]}/24")
        with self._tap() as tap, self._listen_to_firewall() as firewall, ThreadPoolExecutor(1) as pool:
            changed = pool.submit(lambda: select.select([firewall], [], [], PATIENCE)[0] and time.time())
            tool = attacker.host.start(
                *ATTACKS[name], victim.ip[4], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            alert = self._first_alert(attacker.ip[4])
            heard = time.time()
            assert changed.result() and attacker.ip[4] in ruleset(self.site.guard), f"nothing blocked for {alert}"
            first_packet = _first_packet(tap, attacker.ip[4])
        tool.wait()
        (stored,) = self.database.execute("SELECT stored FROM events WHERE seq = ?", (alert["weir"]["seq"],)).fetchone()
        return Trial(attacker, victim, alert, heard - first_packet, changed.result() - stored)

    def _is_ready(self):
        assert all(process.poll() is None for process in self._processes), "a stage has ended"
        sensors = list_sensors(self.database, time.time())
        return list_responders(self.database, 0) and any("packets" in sensor.health.counters for sensor in sensors)

    def _tap(self):
        with self._sensor.entered():
            tap = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM)
        tap.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMP, 1)
        tap.bind(("span", 0x0800))
        tap.settimeout(1)
        return tap

    def _listen_to_firewall(self):
        with self.site.guard.entered():
            listener = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, RULESET[0])
        listener.bind((0, RULESET[1]))
        return listener

    def _first_alert(self, source):
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            for message in self._subscription.receive():
                if message.topic != "stats" and (event := message.event()).get("src_ip") == source:
                    return event
        raise TimeoutError(f"no alert named {source} within {PATIENCE} s")


def _first_packet(tap, source):
    """The kernel's time for it. The socket's buffer keeps the first packets and drops the rest."""
    while True:
        header, [(_, _, stamp)], _, _ = tap.recvmsg(20, 64)
        if header[12:16] == socket.inet_aton(source):
            seconds, microseconds = struct.unpack("ll", stamp)
            return seconds + microseconds / 1e6
