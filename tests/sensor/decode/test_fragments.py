import itertools
import random

import pytest
from scapy.layers.inet import ICMP, IP, TCP, UDP, fragment
from scapy.layers.inet6 import IPv6, IPv6ExtHdrFragment, fragment6
from scapy.layers.l2 import GRE
from scapy.layers.vxlan import VXLAN

from config.sensor import SensorSettings
from sensor.decode.decoder import Decoder
from sensor.decode.frame import NO_FRAMES
from sensor.packet import SECOND, SYN
from sensor.tables import new_counts
from tests.sensor.decoding import ETHER, START, as_frames, decode

FOUR = IP(src="10.0.0.1", dst="10.0.0.2", id=7)
OUTER = IP(src="192.0.2.1", dst="192.0.2.2", id=8)
DATAGRAM = UDP(sport=1234, dport=80) / bytes(3000)
FLOW = ("10.0.0.1", 1234, "10.0.0.2", 80)


def split(packet, size=1200):
    return [bytes(ETHER / piece) for piece in fragment(packet, size)]


def piece(offset, length, more=True, identity=7):
    payload = (
        bytes(UDP(sport=1234, dport=80, len=3008, chksum=1)).ljust(length, b"\0") if offset == 0 else bytes(length)
    )
    return (
        ETHER / IP(src="10.0.0.1", dst="10.0.0.2", id=identity, proto=17, frag=offset // 8, flags=int(more)) / payload
    )


CASES = {
    "udp": split(FOUR / DATAGRAM),
    "tcp": split(FOUR / TCP(sport=1234, dport=80) / bytes(3000)),
    "gre": split(OUTER / GRE() / FOUR / DATAGRAM),
    "vxlan with a trailer": split(OUTER / UDP() / VXLAN(flags=8) / (bytes(ETHER / FOUR / DATAGRAM) + bytes(4))),
    "ipv6": [
        bytes(ETHER / part)
        for part in fragment6(
            IPv6(src="::ffff:10.0.0.1", dst="::ffff:10.0.0.2") / IPv6ExtHdrFragment() / DATAGRAM, 1280
        )
    ],
}


@pytest.mark.parametrize("case", CASES)
def test_fragments_in_any_order_add_up_to_their_datagram(case):
    for frames in itertools.permutations(CASES[case]):
        decoded = decode(frames)
        assert decoded.flows() == [FLOW] * 3
        assert sum(decoded.column("payload_length")) == 3000
        assert decoded.column("later_fragment") == [False, True, True]
        assert not any(decoded.column("wrong_fragment"))
        assert decoded.column("time") == sorted(decoded.column("time"))


def test_fragments_inside_fragments_add_up():
    inner = fragment(FOUR / DATAGRAM, 1600)
    tunnelled = [IP(src="192.0.2.1", dst="192.0.2.2", id=n) / GRE() / part for n, part in enumerate(inner)]
    decoded = decode([frame for packet in tunnelled for frame in split(packet)])
    assert (decoded.flows(), sum(decoded.column("payload_length"))) == ([FLOW] * 4, 3000)


@pytest.mark.parametrize("size", [8, 16])
def test_tiny_fragments_do_not_hide_a_syn(size):
    for frames in itertools.permutations(split(FOUR / TCP(sport=1234, dport=80, seq=5, options=[("MSS", 1460)]), size)):
        decoded = decode(frames)
        assert set(decoded.flows()) == {FLOW}
        assert decoded.packets[["tcp_flags", "seq", "later_fragment"]].tolist()[0] == (SYN, 5, False)
        assert decoded.column("later_fragment").count(False) == 1
        assert not any(decoded.column("payload_length"))


@pytest.mark.parametrize(
    ("frames", "wrong"),
    [
        ([piece(0, 36), piece(24, 4, more=False)], [True, True]),  # teardrop
        ([piece(0, 64), piece(32, 64, more=False)], [False, True]),
        ([piece(0, 64), piece(65120, 400, more=False)], [False, True]),  # ping of death
        ([piece(0, 64), piece(65112, 403, more=False)], [False, False]),  # exactly 65,535 bytes
        ([piece(0, 64), piece(0, 64), piece(64, 9, more=False), piece(64, 9, more=False)], [False] * 4),
    ],
)
def test_wrong_fragments(frames, wrong):
    assert decode(frames).column("wrong_fragment") == wrong


def test_an_identity_may_be_used_again():
    decoded = decode(split(FOUR / DATAGRAM) + split(FOUR / UDP(sport=5, dport=6) / bytes(2000), 800)[::-1], step=10**8)
    assert (decoded.column("src_port"), any(decoded.column("wrong_fragment"))) == ([1234] * 3 + [5] * 3, False)


def test_an_orphan_comes_out_when_the_clock_moves_on():
    decoder = Decoder(SensorSettings(), new_counts())
    assert not len(decoder.decode(as_frames([piece(64, 100, more=False)]), START).packets)
    packets = decoder.decode(NO_FRAMES, START + 2 * SECOND).packets
    assert packets[["time", "src_port", "payload_length", "later_fragment"]].tolist() == [
        (START + SECOND, 0, 100, True)
    ]


def test_a_clock_that_steps_back_strands_nothing_and_makes_no_overlap():
    decoded = decode([piece(64, 64), piece(0, 96)], step=-3600 * SECOND)
    assert decoded.packets[["src_port", "wrong_fragment"]].tolist() == [(0, False), (1234, False)]


def test_a_full_table_loses_no_fragment():
    frames = [piece(64, 8, identity=n) for n in range(100)] + split(FOUR / ICMP() / bytes(3000))[::-1]
    decoded = decode(frames, max_fragments=16)
    assert (len(decoded.packets), decoded.counts["fragments_evicted"]) == (103, 85)
    assert decoded.packets["src_port"][decoded.packets["proto"] == 1].tolist() == [8] * 3


@pytest.mark.parametrize("seed", range(5))
def test_random_fragments_all_come_out_whatever_the_blocks(seed):
    chance = random.Random(seed)
    pool = [bytes(piece(8 * chance.randrange(4), 8 * chance.randrange(1, 4), identity=n % 30)) for n in range(90)]
    frames = as_frames(chance.choices(pool, k=1500), step=chance.choice([10**5, 10**7, 10**8]))
    results = []
    for size in (1500, 7):
        decoder, found = Decoder(SensorSettings(max_fragments=16), new_counts()), []
        for start in range(0, 1500, size):
            rows = frames.rows[start : start + size]
            found += decoder.decode(frames._replace(rows=rows), int(rows["time"][-1])).packets.tolist()
        results.append(found + decoder.flush(int(frames.rows["time"][-1])).packets.tolist())
    assert len(results[0]) == 1500
    assert results[0] == results[1]
