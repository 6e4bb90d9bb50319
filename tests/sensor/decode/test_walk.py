import csv
import struct

import pytest
from scapy.layers.inet import ICMP, IP, TCP, UDP, IPOption_NOP
from scapy.layers.inet6 import ICMPv6EchoRequest, IPv6, IPv6ExtHdrDestOpt, IPv6ExtHdrHopByHop, IPv6ExtHdrRouting
from scapy.layers.ipsec import AH
from scapy.layers.l2 import ARP, GRE, Dot1AD, Dot1Q
from scapy.layers.vxlan import VXLAN

from sensor.decode.layers import MAX_TUNNELS
from tests.sensor.decoding import ETHER, decode, read

INNER = IP(src="10.0.0.1", dst="10.0.0.2") / TCP(sport=1234, dport=80, seq=7, ack=9, flags="PA", window=500) / b"hello"
OUTER = IP(src="192.0.2.1", dst="192.0.2.2")
SIX = IPv6(src="2001:db8::1", dst="fe80::2")
FLOW = ("10.0.0.1", 1234, "10.0.0.2", 80)


def test_tcp_fields_and_the_outer_vlan():
    decoded = decode([ETHER / Dot1AD(vlan=7) / Dot1Q(vlan=8) / INNER])
    assert (decoded.flows(), decoded.payloads) == ([FLOW], [b"hello"])
    assert decoded.packets[["seq", "ack", "tcp_flags", "window", "vlan"]].tolist() == [(7, 9, 0x18, 500, 7)]


def test_padding_is_not_payload():
    decoded = decode(bytes(ETHER / OUTER / header).ljust(60, b"\0") for header in (TCP(flags="A"), UDP(), ICMP()))
    assert decoded.column("payload_length") == decoded.column("payload_captured") == [0, 0, 0]


def test_options_and_extension_headers_are_passed():
    udp = UDP(sport=1, dport=2) / b"abc"
    frames = [
        ETHER / IP(options=[IPOption_NOP()] * 8) / udp,
        ETHER / SIX / IPv6ExtHdrHopByHop() / IPv6ExtHdrRouting() / IPv6ExtHdrDestOpt() / udp,
        ETHER / IP(proto=51) / (bytes(AH(nh=17, payloadlen=4, icv=bytes(12))) + bytes(IP() / udp)[20:]),
    ]
    decoded = decode(frames)
    assert (decoded.payloads, decoded.column("proto")) == ([b"abc"] * 3, [17] * 3)
    assert decoded.flows()[1] == ("2001:db8::1", 1, "fe80::2", 2)


def test_icmp_gives_type_and_code_and_keeps_what_it_quotes():
    decoded = decode([ETHER / OUTER / ICMP(type=3, code=1) / INNER, ETHER / SIX / ICMPv6EchoRequest(id=1, seq=2)])
    assert decoded.packets[["src_port", "dest_port", "seq"]].tolist() == [(3, 1, 0), (128, 0, 0x10002)]
    assert (decoded.flows()[0][0], decoded.payloads[0]) == ("192.0.2.1", bytes(INNER))


@pytest.mark.parametrize("snap", [48, 54])
def test_a_short_snap_length_keeps_flags_and_length(snap):
    decoded = decode([ETHER / INNER], snap=snap)
    assert decoded.packets[["tcp_flags", "payload_length", "payload_captured"]].tolist() == [(0x18, 5, 0)]
    assert decoded.counts["payloads_cut"] == 1


def test_offloaded_packets_take_their_length_from_the_frame():
    payload = TCP(chksum=0) / bytes(70000)
    decoded = decode([ETHER / IP(len=0) / payload, ETHER / IPv6(plen=0) / payload])
    assert (decoded.column("payload_length"), decoded.counts["offloaded"]) == ([70000] * 2, 2)


@pytest.mark.parametrize(
    ("frame", "options", "reason"),
    [
        (ETHER / ARP(hwsrc=ETHER.src, psrc="10.0.0.1"), {}, "not_ip"),
        (ETHER / INNER, {"link_type": 147}, "link_type"),
        (ETHER / INNER, {"snap": 47}, "truncated"),
        (ETHER / IP(ihl=4) / TCP(), {}, "malformed"),
        (ETHER / IP(len=30) / TCP(), {}, "malformed"),
        (ETHER / IP() / TCP(dataofs=4), {}, "malformed"),
        (ETHER / IP() / TCP(dataofs=15), {}, "malformed"),
    ],
)
def test_skipped_packets_are_counted_by_reason(frame, options, reason):
    decoded = decode([frame], **options)
    assert (decoded.flows(), decoded.counts) == ([], {"packets": 1, "bytes": len(frame), f"skipped_{reason}": 1})


@pytest.mark.parametrize(
    ("link_type", "header"),
    [
        (100, bytes.fromhex("aaaa030000000800")),
        (117, bytes([61, 2]).ljust(64, b"\0")),
        (192, struct.pack("<2xHI", 8, 101)),
        (219, bytes.fromhex("00010040 00020140")),
        (219, bytes.fromhex("00020140 00000000") + bytes(ETHER / INNER)[:14]),
        (258, struct.pack("<3I", 108, 1, 101).ljust(108, b"\0")),
    ],
)
def test_link_types_without_a_public_sample(link_type, header):
    assert decode([header + bytes(INNER)], link_type).flows() == [FLOW]


def test_tunnels_nest_up_to_a_limit():
    frame = INNER
    for _ in range(MAX_TUNNELS // 2):
        frame = OUTER / GRE() / SIX / frame
    decoded = decode([ETHER / frame, ETHER / OUTER / frame])
    assert (decoded.flows(), decoded.column("tunnelled"), decoded.counts["skipped_too_deep"]) == ([FLOW], [True], 1)


@pytest.mark.parametrize("port", [4789, 4790, 6081, 4754, 37008, 2152, 3544, 5072])
@pytest.mark.parametrize("payload", [b"", b"GET / HTTP/1.0\r\n" * 9, bytes(80)])
def test_a_tunnels_port_alone_is_no_tunnel(port, payload):
    decoded = decode([ETHER / OUTER / UDP(sport=5, dport=port) / payload])
    assert (decoded.flows(), decoded.payloads) == ([("192.0.2.1", 5, "192.0.2.2", port)], [payload])


def test_a_tunnel_with_nonsense_inside_counts_as_its_outside():
    nonsense = ETHER / OUTER / UDP(sport=5, dport=4789) / VXLAN(flags=8) / ETHER / IP(ihl=1)
    decoded = decode([nonsense, ETHER / IP(proto=4), ETHER / IP(proto=47)])
    assert decoded.packets[["proto", "dest_port"]].tolist() == [(17, 4789), (4, 0), (47, 0)]
    assert not any(decoded.column("tunnelled"))


def test_the_flows_of_zeeks_captures_are_found(data):
    def ends(protocol, one, one_port, other, other_port):
        has_ports = protocol in (6, 17, "tcp", "udp")
        return frozenset([(one, int(one_port) * has_ports), (other, int(other_port) * has_ports)])

    paths = sorted(data.glob("zeek/*.pcap"))
    assert paths
    for path in paths:
        rows = list(csv.DictReader(path.with_suffix(".conn.tsv").read_text().splitlines(), delimiter="\t"))
        zeeks = {ends(r["proto"], r["orig_h"], r["orig_p"], r["resp_h"], r["resp_p"]): r["proto"] for r in rows}
        decoded = read(path)
        ours = {ends(protocol, *flow) for protocol, flow in zip(decoded.column("proto"), decoded.flows(), strict=True)}
        assert ours and ours <= zeeks.keys(), path.name
        outer_flows = {"udp"} if path.name.startswith("tunnels_") else set()
        assert {zeeks[flow] for flow in zeeks.keys() - ours} <= outer_flows, path.name
        if any(row["tunnel_parents"] != "-" for row in rows):
            inner = [r for r in rows if r["tunnel_parents"] != "-" and r["proto"] != "udp"]
            assert {ends(r["proto"], r["orig_h"], r["orig_p"], r["resp_h"], r["resp_p"]) for r in inner} <= ours
