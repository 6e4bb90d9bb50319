import json

import pytest
from scapy.layers.inet import IP, TCP
from scapy.layers.l2 import Dot1Q

from console.main import run
from tests.sensor.decoding import ETHER, pcap


def conversation(port, link=ETHER):
    client = link / IP(src="10.0.0.1", dst="10.0.0.2") / TCP(sport=port, dport=80)
    server = link / IP(src="10.0.0.2", dst="10.0.0.1") / TCP(sport=80, dport=port)
    turns = [(client, "S", 0, 0, b""), (server, "SA", 0, 1, b""), (client, "A", 1, 1, b"")]
    turns += [(client, "PA", 1, 1, b"ask"), (server, "PA", 1, 4, b"answer"), (client, "FA", 4, 7, b"")]
    for side, flags, seq, ack, payload in [*turns, (server, "FA", 7, 5, b""), (client, "A", 5, 8, b"")]:
        frame = side / payload
        frame[TCP].flags, frame[TCP].seq, frame[TCP].ack = flags, seq, ack
        yield frame


GOOD = [frame for port in range(2000, 2005) for frame in conversation(port, ETHER / Dot1Q(vlan=12))]


@pytest.mark.parametrize(
    ("frames", "status", "remarks"),
    [
        (GOOD, 0, {}),
        ([frame for frame in GOOD if frame.dport == 80], 1, {"directions": "problem"}),
        ([frame for frame in GOOD for _ in range(2)], 0, {"duplicates": "note"}),
        ([*GOOD, ETHER / IP(len=0) / TCP() / bytes(3000)], 0, {"offloads": "note"}),
        ([], 1, {"traffic": "problem"}),
    ],
)
def test_check_judges_a_span(tmp_path, capsys, frames, status, remarks):
    (tmp_path / "span").write_bytes(pcap(frames, step=100_000))
    assert run(["check", str(tmp_path / "span"), "--json", "--model", "nsl-kdd"]) == status
    findings = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert {finding["topic"]: finding["verdict"] for finding in findings if finding["verdict"] != "ok"} == remarks
    assert not frames or findings[-1]["text"].endswith("12")


@pytest.mark.parametrize("option", [("--filter", "port port"), ("--model", "absent.model"), ("--seconds", "nan")])
def test_check_refuses_bad_settings(libpcap, capsys, option):
    assert run(["check", "--model", "nsl-kdd", *option]) == 1
    assert option[1] in capsys.readouterr().err
