"""Editing, composing and overlaying captures, on seeded traffic that needs no privilege."""

import random
from collections import Counter

import numpy as np
import pytest

from tests.lab import manifest
from tests.lab.captures import edits
from tests.lab.captures.capture import SECOND, Capture
from tests.lab.captures.day import Composer
from tests.lab.captures.frames import ACK, SYN, Route
from tests.lab.captures.headers import Headers, address_words
from tests.lab.captures.overlay import Background
from tests.lab.wireshark import fields

ENDS = {4: ("10.0.0.1", "10.0.0.2"), 6: ("fd10::1", "fd10::2")}
BAD_CHECKSUM = " || ".join(f"{each}.checksum.status == 0" for each in ("ip", "tcp", "udp", "icmp", "icmpv6"))


def traffic(client, server, rounds=20, first_port=40000):
    """Each round is three connections: a handshake, a refused datagram and a ping."""
    rng, frames = random.Random(1), []
    out, back = Route(client, server, rng), Route(server, client, rng)
    for port in range(first_port, first_port + rounds):
        datagram = out.frame(out.udp((port, 9), rng.randbytes(rng.randrange(1, 200))))
        frames += [
            out.frame(out.tcp((port, 80), SYN, 0)),
            back.frame(back.tcp((80, port), SYN | ACK, 7, 1)),
            out.frame(out.tcp((port, 80), ACK, 1, 8)),
            datagram,
            back.frame(back.port_unreachable(datagram)),
            out.frame(out.echo(b"hello")),
        ]
    return Capture.from_frames((1000 + number / 100, frame) for number, frame in enumerate(frames))


@pytest.fixture
def composer(tmp_path):
    rows = []
    for version, (client, server) in ENDS.items():
        traffic(client, server).write(tmp_path / f"{version}.pcap")
        cast = {"client_ip": client, "server_ip": server, "resident": "server"}
        rows.append({"file": f"{version}.pcap", "class": "normal", "source_repo": f"lab/v{version}", **cast})
    manifest.write(tmp_path / "manifest.tsv", rows)
    return lambda names=None: Composer(tmp_path / "manifest.tsv", names)


@pytest.mark.parametrize("version", ENDS)
def test_remapping_equals_building_the_packets_afresh(version):
    other = {4: ("192.0.2.77", "172.16.200.9"), 6: ("2001:db8::ffff:1", "fd99:1234::5")}[version]
    headers = Headers(traffic(*ENDS[version], rounds=200))
    names = dict(zip(ENDS[version], other, strict=True))
    remapped = headers.remapped(address_words(names.get(host, host) for host in headers.hosts), 5000)
    assert remapped.records() == traffic(*other, rounds=200, first_port=45000).records()


@pytest.mark.parametrize("version", ENDS)
def test_an_icmp_error_belongs_to_the_connection_it_quotes(version):
    assert Headers(traffic(*ENDS[version], rounds=1)).connection.tolist() == [0, 0, 0, 1, 1, 2]


@pytest.mark.parametrize("seed", range(5))
def test_timing_edits_keep_each_connection_in_order(seed):
    capture, rng = traffic(*ENDS[4]), random.Random(seed)
    connection = dict(zip(capture.packets["offset"], Headers(capture).connection, strict=True))
    for edit in (edits.distant, edits.spaced(60), edits.stretched(3600)):
        edited = edit(capture, rng)
        assert edited.duration > capture.duration or edit is edits.distant
        assert sorted(edited.packets["offset"], key=connection.get) == list(connection)


def test_a_day_is_seeded_ordered_and_as_large_as_asked(composer, tmp_path):
    paths = [tmp_path / f"day{number}.pcap" for number in range(3)]
    for path, seed in zip(paths, (1, 1, 2), strict=True):
        summary = composer().write(path, seed, connections=45_000)
    assert paths[0].read_bytes() == paths[1].read_bytes() != paths[2].read_bytes()
    day = Capture.read(paths[2])
    assert len(day) == summary.packets
    assert len(Headers(day).openers) >= 45_000 * 0.999  # A returning visitor may repeat a ping's id.
    assert np.all(np.diff(day.time) >= 0)
    assert 20 * 3600 < day.duration / SECOND <= 24 * 3600
    hours = Counter(day.time // SECOND % 86400 // 3600)
    assert sum(hours[hour] for hour in range(12, 16)) > 2 * sum(hours[hour] for hour in range(4))


def test_a_day_draws_only_on_the_chosen_scenarios(composer, tmp_path):
    composer(["v6"]).write(tmp_path / "day.pcap", 1, connections=600, seconds=60)
    assert not fields(tmp_path / "day.pcap", f"ip || {BAD_CHECKSUM}", "frame.number")


def test_an_overlay_aims_the_attack_at_a_busy_server(composer, tmp_path):
    summary = composer().write(tmp_path / "busy.pcap", 1, connections=1200, seconds=60)
    traffic("192.0.2.66", "192.0.2.1").write(tmp_path / "attack.pcap")
    row = {"file": "attack.pcap", "attacker_ips": "192.0.2.66", "victim_ips": "192.0.2.1"}
    new = Background(tmp_path / "busy.pcap").overlay(row, tmp_path, tmp_path / "mixed.pcap", seed=1)

    syns = fields(tmp_path / new["file"], "tcp.flags == 2", "source", "destination")
    callers = Counter(source for source, destination in syns if destination == new["victim_ips"])
    assert callers["192.0.2.66"] == 20
    assert len(callers) > 3
    assert new["packets"] == summary.packets + 120
    assert Capture.read(tmp_path / new["file"]).duration <= 60 * SECOND
    assert not fields(tmp_path / new["file"], BAD_CHECKSUM, "frame.number")
