import numpy as np

from sensor.record import address_text
from tests.sensor.dialogues import CLIENT, SERVER, Talk, icmp, in_order, tcp, udp, write
from tests.sensor.replaying import records_of


def peaks(folder, packets, *names, source=None, **settings):
    records = records_of(write(folder / "test.pcap", packets), export=False, **settings)
    if source:
        records = records[np.array([address_text(*address) == source for address in records["src"]])]
    return [records[name].max() for name in names]


def test_ports_are_counted_once_in_each_span(tmp_path):
    packets = [tcp(40 * number, "S", dport=1 + number % 100, seq=number) for number in range(200)]
    names = ("dead_ports_1m", "dead_ports_1h", "dead_ports_1d", "repeats_1d")
    assert peaks(tmp_path, packets, *names) == [2, 90, 100, 2]


def test_ports_that_serve_are_not_dead(tmp_path):
    talks = [Talk(port / 100, dport=port).open().close().packets for port in range(1, 21)]
    assert peaks(tmp_path, in_order(*talks), "ports_1m", "dead_ports_1m") == [20, 0]


def test_one_direction_of_a_working_connection_is_no_failure(tmp_path):
    packets = Talk().open().client("PA", b"hello").server("PA", b"goodbye").close().packets
    for sender in (CLIENT, SERVER):
        seen = [packet for packet in packets if packet.src == sender]
        assert peaks(tmp_path, seen, "failed", "unsolicited") == [0, 0]


def test_answered_pings_are_not_dead_hosts(tmp_path):
    pings = [icmp(host / 10, 8, dest=f"192.0.2.{host}") for host in range(1, 31)]
    replies = [icmp(ping.time + 0.01, 0, src=ping.dest, dest=CLIENT) for ping in pings[:10]]
    names = ("hosts_1m", "dead_hosts_1m", "near_host_share_1d", "unsolicited")
    assert peaks(tmp_path, in_order(pings, replies), *names) == [30, 20, 1, 0]


def test_icmp_errors_refuse_the_probe_that_they_quote(tmp_path):
    probes = [udp(port / 100, dport=port) for port in range(1, 51)]
    errors = [icmp(probe.time + 0.005, 3, 3, SERVER, CLIENT, data=probe.datagram()) for probe in probes]
    assert peaks(tmp_path, in_order(probes, errors), "refused", "dead_ports_1m", "unsolicited") == [1, 50, 0]
    assert peaks(tmp_path, errors, "target_unsolicited_10s", "source_attempts_1m") == [50, 0]


def test_a_flood_inside_one_connection_shows_in_its_rate(tmp_path):
    packets = [udp(number / 1000, dport=9999, data=bytes(100 + number % 50)) for number in range(900)]
    assert peaks(tmp_path, packets, "futile_rate", "target_futile_1s") == [900, 900]


def test_a_forged_flood_does_not_push_out_a_scanner(tmp_path):
    flood = [tcp(number / 1000, "S", f"10.{number >> 8}.{number & 255}.1") for number in range(30_000)]
    scan = [tcp(3 + 2 * port, "S", dport=1000 + port) for port in range(12)]
    names = ("dead_ports_1m", "target_sources_10s")
    ports, sources = peaks(tmp_path, in_order(flood, scan), *names, source=CLIENT, max_hosts=4096)
    assert ports >= 8
    assert sources > 8000


def test_an_outage_of_hosts_that_used_to_answer_is_no_discovery(tmp_path):
    hosts = [f"192.0.2.{number}" for number in range(1, 41)]
    before = [Talk(n / 10, server=host).open().close().packets for n, host in enumerate(hosts[:30])]
    after = [tcp(600 + n / 10, "S", dest=host, sport=40001) for n, host in enumerate(hosts)]
    assert peaks(tmp_path, in_order(*before, after), "hosts_1m", "dead_hosts_1d") == [40, 10]


def test_copies_are_told_from_a_one_way_stream(tmp_path):
    flood = [udp(n / 200, dport=9999, data=bytes(100)) for n in range(150)]
    stream = [udp(n / 200, dport=9999, data=n.to_bytes(2) + bytes(98)) for n in range(150)]
    assert peaks(tmp_path, flood, "futile_rate", "copy_rate") == [150, 149]
    assert peaks(tmp_path, stream, "futile_rate", "copy_rate") == [150, 0]


def test_a_request_that_drips_shows_through_encryption(tmp_path):
    def talk(answered):
        talk = Talk(dport=443).open()
        for _ in range(5):
            talk.client("PA", b"\x17\x03\x03" + bytes(30)).server("PA", b"\x17\x03\x03pong" * answered).wait(3)
        return talk.packets

    assert peaks(tmp_path, talk(False), "dripping", "stalled_1m") == [1, 1]
    assert peaks(tmp_path, talk(True), "dripping", "stalled_1m") == [0, 0]


def test_replies_from_a_host_that_was_called_are_not_counted_against_anyone(tmp_path):
    replies = [udp(5 + n / 100, SERVER, CLIENT, 53, 41000 + n) for n in range(50)]
    assert peaks(tmp_path, replies, "target_unsolicited_10s") == [50]
    assert peaks(tmp_path, [udp(0), *replies], "target_unsolicited_10s") == [0]
