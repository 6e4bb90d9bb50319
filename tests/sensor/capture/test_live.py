import contextlib
import fcntl
import json
import os
import socket
import struct
import subprocess
import sys
import threading
import time
from itertools import accumulate
from shutil import which

import pytest
from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.l2 import Dot1AD, Dot1Q

from config.errors import WeirError
from config.sensor import SensorSettings
from console.main import run
from sensor.capture.live import LiveCapture
from sensor.live_runner import warm_up
from sensor.packet import SECOND
from sensor.stage import Sensor
from tests.conftest import require
from tests.lab.network import Network, wait_until
from tests.sensor.decoding import ETHER, Decoded, numbered

TUNSETIFF, TUN_WITHOUT_HEADER = 0x400454CA, 0x1001


class Tap:
    """A sender with two cables to a sensor."""

    def __init__(self, network):
        self.network, self.sender, self.sensor = network, network.host("sender"), network.host("sensor")
        for host in (self.sender, self.sensor):
            host.sysctl("ipv6.conf.default.disable_ipv6", 1)
        self.plug("eth0")
        self.plug("eth1")

    def plug(self, name):
        self.network.link(self.sender, self.sensor, (name, name))
        self.wait_for(name)

    def wait_for(self, name):
        for host in (self.sender, self.sensor):
            wait_until(lambda host=host: "state UP" in host.run("ip", "link", "show", name).stdout, name)

    def capture(self, *interfaces, **settings):
        capture = LiveCapture(SensorSettings(interfaces=interfaces or ("eth0",), **settings))
        return self.network.enter_context(contextlib.closing(capture))

    def send(self, frames, interfaces=("eth0",)):
        with self.sender.entered(), socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as wire:
            for index, frame in enumerate(frames):
                wire.sendto(bytes(frame), (interfaces[index % len(interfaces)], 0))


@pytest.fixture
def tap(libpcap):
    require(os.geteuid() == 0 and which("ip") and which("ethtool"), "needs root, iproute2 and ethtool")
    with Network() as network:
        tap = Tap(network)
        with tap.sensor.entered():
            yield tap


def finish(capture):
    capture.stop()
    return Decoded(capture, capture.counts)


def pass_time(blocks, seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        yield next(blocks)


def test_frames_arrive_as_sent_with_their_vlan_tags(tap):
    capture = tap.capture()
    assert "promiscuity 1" in tap.sensor.run("ip", "-d", "link", "show", "eth0").stdout
    udp = IP(src="10.0.0.1", dst="10.0.0.2") / UDP() / b"text"
    sent = [
        bytes(frame) for frame in (ETHER / udp, ETHER / Dot1Q(vlan=5, prio=3) / udp, ETHER / Dot1AD() / Dot1Q() / udp)
    ]
    tap.send(sent)
    capture.stop()
    places = ["frame_start", "frame_captured", "vlan"]
    seen = [(data[at : at + n].tobytes(), vlan) for data, got, _ in capture for at, n, vlan in got[places].tolist()]
    assert seen == list(zip(sent, (0, 5, 1), strict=True))
    capture.close()
    assert "promiscuity 0" in tap.sensor.run("ip", "-d", "link", "show", "eth0").stdout


def test_a_record_appears_on_a_quiet_link(tap):
    settings = SensorSettings(attempt_timeout=0.5)
    warm_up(settings)
    sensor, blocks = Sensor(settings, export=True), iter(tap.capture())
    tap.send([ETHER / IP(src="10.0.0.1", dst="10.0.0.2") / TCP()])
    records = (record for block in pass_time(blocks, 30) for batch in sensor.process(block) for record in batch)
    record = next(record for record in records if record["final"])
    assert 0.5 <= (record["time"] - record["began"]) / SECOND <= 1.5


def test_loopback_packets_are_seen_once(tap):
    capture = tap.capture("lo", filter="udp")
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as client:
        client.sendto(b"once", ("127.0.0.1", 9))
    assert finish(capture).payloads == [b"once"]


def test_an_interface_without_a_link_header(tap):
    tap.sensor.ip("tuntap add tun0 mode tun", "link set tun0 up")
    capture = tap.capture("tun0", filter="udp port 9")
    with open("/dev/net/tun", "r+b", buffering=0) as tun:
        fcntl.ioctl(tun, TUNSETIFF, struct.pack("16sH", b"tun0", TUN_WITHOUT_HEADER))
        for packet in (numbered([4])[0][14:], bytes(IP(src="10.0.0.1", dst="10.0.0.2") / TCP())):
            tun.write(packet)
    assert finish(capture).column("src_port") == [4]


def test_received_and_dropped_add_up_to_offered(tap):
    capture, offered = tap.capture(), 60_000
    tap.send(numbered([1], size=1400) * offered)  # more than the ring holds, and nobody is reading
    counts = finish(capture).counts
    assert counts["dropped"] > 0
    assert counts["packets"] + counts["dropped"] == offered


@pytest.mark.parametrize("interfaces", [("eth0",), ("eth0", "eth1")])
def test_packets_come_in_order_as_the_rings_wrap(tap, interfaces):
    capture, frames = tap.capture(*interfaces), numbered(range(60_000), size=1400) * 2

    def send():
        for start in range(0, len(frames), 2000):
            tap.send(frames[start : start + 2000], interfaces)
            while capture.counts["packets"][0] < start - 30_000 and not done.wait(0.01):
                pass
        capture.stop()

    done, ports = threading.Event(), []
    threading.Thread(target=send).start()
    try:
        for data, packets, _ in capture:
            assert (data[packets["payload_start"]] == packets["src_port"] % 251 + 1).all()
            ports += packets["src_port"].tolist()
    finally:
        done.set()
    assert sorted(ports) == sorted([*range(60_000)] * 2)
    assert sum(abs(port - index % 60_000) > 1 for index, port in enumerate(ports)) < 10


def test_the_filter_runs_in_the_kernel_and_can_be_changed(tap):
    capture = tap.capture(filter="vlan 5")
    tagged = ETHER / Dot1Q(vlan=5) / IP(src="10.0.0.1", dst="10.0.0.2") / UDP(sport=7)
    tap.send([*numbered([1]), tagged])
    capture.set_filter("src port 2")
    with pytest.raises(WeirError, match="not valid"):
        capture.set_filter("port port")
    tap.send(numbered([2, 3]))
    capture.set_filter("")
    tap.send(numbered([4]))
    decoded = finish(capture)
    assert (decoded.column("src_port"), decoded.counts["packets"]) == ([7, 2, 4], 3)


@pytest.mark.parametrize("deleted", [False, True])
def test_capture_resumes_after_the_link_is_gone(tap, warnings, deleted):
    capture = tap.capture(filter="udp")
    blocks = iter(capture)
    tap.sensor.ip("link delete eth0" if deleted else "link set eth0 down")
    assert len(list(pass_time(blocks, 0.7))) < 10  # It does not spin.
    tap.plug("eth0") if deleted else tap.sensor.ip("link set eth0 up")
    wait_until(lambda: next(blocks) and len(warnings) == 2, "the link")
    tap.wait_for("eth0")
    tap.send(numbered([1]))
    capture.stop()
    assert Decoded(blocks, capture.counts).column("src_port") == [1]
    assert "eth0 is down" in warnings[0] and "nothing was captured on it for" in warnings[1]


def test_a_clock_stepping_back_holds_no_frame_up(tap, monkeypatch):
    blocks = iter(tap.capture("eth0", "eth1"))
    tap.send(numbered([1, 2]), ("eth0", "eth1"))
    real = time.time_ns
    monkeypatch.setattr(time, "time_ns", lambda: real() - 3600 * SECOND)  # The machine's clock is not ours to set.
    assert 2 in accumulate(len(block.packets) for block in pass_time(blocks, 30))


def test_errors_say_what_to_do(tap):
    with pytest.raises(WeirError, match=r"no interface 'eth9'.*ip link"):
        tap.capture("eth9")
    program = "from sensor.capture.ring import Ring; Ring('eth0')"
    command = ["setpriv", "--bounding-set=-net_raw", sys.executable, "-c", program]
    assert "needs the capability CAP_NET_RAW; run it" in subprocess.run(command, capture_output=True, text=True).stderr


def test_check_finds_a_silent_span(tap, capsys):
    assert run(["check", "-i", "eth0", "--seconds", "0.2", "--json", "--model", "nsl-kdd"]) == 1
    findings = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [(finding["topic"], finding["verdict"]) for finding in findings] == [
        ("settings", "ok"),
        ("traffic", "problem"),
    ]
