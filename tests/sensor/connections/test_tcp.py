import random
from dataclasses import replace

import pytest

from tests.sensor.dialogues import CLIENT, SERVER, Talk, doubled, finals, icmp, in_order, summary, tcp, udp


def exchange(**ends):
    return Talk(**ends).open().client("PA", b"hello").server("PA", b"goodbye").client()


@pytest.mark.parametrize(
    ("talk", "state"),
    [
        (Talk().client("S"), "S0"),
        (Talk().client("S").server("RA"), "REJ"),
        (Talk().client("S").client("R"), "RSTOS0"),
        (Talk().client("S").client("F"), "SH"),
        (Talk().client("S").server("SA").client("R"), "RSTO"),
        (exchange(), "S1"),
        (exchange().client("FA"), "S2"),
        (exchange().server("FA"), "S3"),
        (exchange().close(), "SF"),
        (exchange().close().client("R"), "SF"),
        (exchange().client("RA"), "RSTO"),
        (exchange().server("RA"), "RSTR"),
        (Talk().server("FA"), "SHR"),
        (Talk().server("RA"), "RSTRH"),
        (Talk().client("R"), "OTH"),
        (Talk().server("SA"), "OTH"),
    ],
)
def test_a_dialogue_is_one_record_in_its_state(tmp_path, talk, state):
    assert [row[:2] for row in summary(finals(tmp_path, talk.packets))] == [(CLIENT, state)]


def test_a_new_syn_on_the_same_ports_starts_another_connection(tmp_path):
    packets = exchange().client("R").packets + exchange(time=0.5, isn=90_000).close().packets
    assert summary(finals(tmp_path, packets)) == [(CLIENT, "RSTO", 5, 7), (CLIENT, "SF", 5, 7)]


def test_retransmitted_syns_and_fins_are_one_attempt(tmp_path):
    assert summary(finals(tmp_path, [tcp(time, "S") for time in (0, 1, 3, 7)])) == [(CLIENT, "S0", 0, 0)]
    talk = exchange().close()
    repeats = [replace(talk.packets[-2], time=time) for time in (1, 3, 7, 15, 31)]
    records = finals(tmp_path, talk.packets + repeats)
    assert summary(records)[0] == (CLIENT, "SF", 5, 7)
    assert not records["failed"].any()


def test_a_repeated_refused_syn_is_not_another_failure(tmp_path):
    packets = [packet for time in (0, 0.5, 1) for packet in Talk(time).client("S").server("RA").packets]
    assert finals(tmp_path, packets)["failed"].tolist() == [1, 0, 0]


def test_the_sender_of_a_syn_ack_is_the_responder(tmp_path):
    packets = exchange(sport=80, dport=50000).packets[1:]
    assert summary(finals(tmp_path, packets)) == [(CLIENT, "S1", 5, 7)]


@pytest.mark.parametrize("group", ["255.255.255.255", "224.0.0.251"])
def test_broadcast_and_multicast_never_originate(tmp_path, group):
    assert summary(finals(tmp_path, [udp(0, SERVER, group, 67, 40000)]))[0][0] == SERVER


@pytest.mark.parametrize("flags", ["R", "RA", "SA"])
def test_backscatter_is_no_attempt_by_its_sender(tmp_path, flags):
    (record,) = finals(tmp_path, [tcp(0, flags, sport=4000, dport=5000)])
    assert (record["unsolicited"], record["failed"], record["source_attempts_1m"]) == (1, 0, 0)


@pytest.mark.parametrize("jump", [10**6, 1_600_000_000, -(10**9)])
def test_a_stray_sequence_number_adds_no_bytes(tmp_path, jump):
    talk = Talk().client("S").server("SA")
    talk.server("SA", seq=talk.seq[1] + jump).client().client("PA", b"hello")
    talk.client("PA", b"stray", seq=talk.seq[0] + jump).client("A", ack=talk.seq[1] + jump // 2)
    assert summary(finals(tmp_path, talk.server("PA", b"goodbye").close().packets)) == [(CLIENT, "SF", 5, 7)]


def test_a_transfer_over_four_gibibytes_counts_through_gaps(tmp_path):
    talk = Talk().open()
    for _ in range(5):
        talk.seq[1] += 10**9
        talk.server("PA", b"x").client()
    assert summary(finals(tmp_path, talk.close().packets)) == [(CLIENT, "SF", 0, 5 * 10**9 + 5)]


@pytest.mark.parametrize("seed", range(5))
def test_loss_and_retransmission_leave_the_bytes_alone(tmp_path, seed):
    chance = random.Random(seed)
    talk, sent = Talk(isn=2**32 - 5000).open(), [0, 0]
    for _ in range(60):
        side, size = chance.randrange(2), chance.randrange(1, 1400)
        (talk.server if side else talk.client)("PA", bytes(size))
        sent[side] += size
    body = [packet for packet in talk.packets[3:] if chance.random() > 0.2]
    again = [replace(packet, time=packet.time + 0.035) for packet in chance.sample(body, 10)]
    packets = in_order(talk.packets[:3], body, again, talk.wait(1).close().packets[-3:])
    assert summary(finals(tmp_path, packets)) == [(CLIENT, "SF", *sent)]


def test_only_the_right_acknowledgement_completes_a_handshake(tmp_path):
    blind = Talk(sport=40001).client("S").server("SA").client(ack=12345)
    assert finals(tmp_path, in_order(exchange().packets, blind.packets))["handshake"].tolist() == [1, 0]


def test_a_mirrors_copies_change_nothing(tmp_path):
    others = [udp(0.1), udp(0.2, SERVER, CLIENT, 53, 40000), icmp(0.3, 8), icmp(0.4, 0, src=SERVER, dest=CLIENT)]
    packets = in_order(exchange().close().packets, others)
    fields = ["src", "proto", "conn_state", "orig_packets", "resp_packets", "src_bytes", "dst_bytes", "count"]
    assert finals(tmp_path, doubled(packets))[fields].tolist() == finals(tmp_path, packets)[fields].tolist()


def test_the_vlan_parts_connections_only_on_request(tmp_path):
    packets = [replace(packet, vlan=10 + (packet.src == SERVER)) for packet in exchange().close().packets]
    assert len(finals(tmp_path, packets)) == 1
    assert len(finals(tmp_path, packets, vlan_in_key=True)) == 2
