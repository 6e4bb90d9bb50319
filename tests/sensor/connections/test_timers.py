import random
from dataclasses import replace

import numpy as np
import pytest

from config.sensor import SensorSettings
from sensor.capture.files import CaptureFiles
from sensor.packet import SECOND
from sensor.stage import Sensor
from tests.sensor.dialogues import CLIENT, EPOCH, SERVER, Talk, finals, in_order, summary, tcp, udp, write
from tests.sensor.replaying import sense


def seconds(times):
    return (times / SECOND - EPOCH).tolist()


def chatter(until):
    """A connection that is always busy."""
    talk = Talk(sport=50000, dport=8000).open()
    while talk.time < until:
        talk.wait(0.2).client("PA", b"x")
    return talk.packets


def test_a_quiet_link_still_ends_connections(tmp_path):
    sensor = Sensor(SensorSettings(), export=True)
    (block,) = CaptureFiles([str(write(tmp_path / "one.pcap", [tcp(0, "S")]))], SensorSettings())
    assert not list(sensor.process(block))
    silence = block._replace(packets=block.packets[:0], time=block.time + 6 * SECOND)
    assert np.concatenate(list(sensor.process(silence)))["final"].tolist() == [False, True]


@pytest.mark.parametrize("lasts", [0, 12])
def test_a_closed_connection_does_not_wait_for_busy_ones(tmp_path, lasts):
    talk = Talk().open().wait(lasts).close()
    record = finals(tmp_path, in_order(chatter(60), talk.packets))[0]
    assert record["dest_port"] == 80
    assert 5 <= seconds(record["time"]) - talk.packets[-1].time <= 6


def test_a_long_connection_gives_interim_records_and_counts_once(tmp_path):
    records, counters = sense(write(tmp_path / "long.pcap", chatter(100)))
    assert records["final"].tolist() == [False] * 5 + [True]
    assert [round(time) for time in seconds(records["time"])] == [1, 8, 38, 68, 98, 100]
    assert set(records["dst_host_count"]) == set(records["repeats_1d"]) == {counters["connections"]} == {1}


def test_a_continuation_keeps_its_direction_and_is_no_attempt(tmp_path):
    packets = Talk(sport=1023, dport=9000).open().wait(400).server("PA", b"late").client().packets
    records = finals(tmp_path, packets)
    assert [row[:2] for row in summary(records)] == [(CLIENT, "S1"), (CLIENT, "OTH")]
    assert not records["failed"].any()
    assert len(finals(tmp_path, packets, tcp_timeout=500)) == 1


def test_a_flood_fills_no_more_than_the_table_and_spares_real_sessions(tmp_path):
    flood = [tcp(0.5 + number / 20_000, "S", f"10.{number >> 8}.{number & 255}.1") for number in range(20_000)]
    talk = Talk().open().client("PA", b"hello").wait(2).server("PA", b"goodbye").close()
    path = write(tmp_path / "flood.pcap", in_order(flood, talk.packets))
    records, counters = sense(path, max_connections=256, max_hosts=256)
    assert records["final"].sum() == 20_001
    assert records["slot"].max() <= 256
    assert counters["connections_evicted"] > 19_000
    assert counters["hosts_evicted"] > 0
    assert summary(records[records["final"] & (records["handshake"] > 0)]) == [(CLIENT, "SF", 5, 7)]


@pytest.mark.parametrize("wrong", [-EPOCH, -86400, 10**8])
def test_one_wrong_timestamp_splits_nothing(tmp_path, wrong):
    talk = Talk().open().client("PA", b"hello").wait(2).server("PA", b"goodbye").close()
    records = finals(tmp_path, [*talk.packets[:4], udp(wrong), *talk.packets[4:]])
    assert summary(records[records["proto"] == 6]) == [(CLIENT, "SF", 5, 7)]


def test_timers_go_on_after_the_clock_steps_back(tmp_path):
    earlier = [replace(packet, time=packet.time - 5000) for packet in in_order([tcp(1, "S")], chatter(30))]
    records, _ = sense(write(tmp_path / "step.pcap", [udp(0), udp(0.5), *earlier]))
    assert (np.diff(records["time"]) >= 0).all()
    (attempt,) = records[records["final"] & (records["half_open"] > 0)]
    assert 5 <= (attempt["time"] - attempt["began"]) / SECOND <= 6
    assert seconds(attempt["start"]) == -4999


@pytest.mark.parametrize("seed", range(3))
def test_random_packets_give_the_same_records_whatever_the_hash_key(tmp_path, seed):
    chance, hosts, time = random.Random(seed), [CLIENT, SERVER, "192.0.2.11"], 0
    packets = []
    for _ in range(3000):
        time += chance.choice([0, 0.001, 0.1, 0.1, 3])
        flags, ports = chance.choice(["S", "SA", "A", "PA", "FA", "R", ""]), chance.choices([22, 80, 4000, 5000], k=2)
        numbers = chance.choices([1, 2, 100, 2**31], k=2)
        packets.append(tcp(time, flags, *chance.sample(hosts, 2), *ports, *numbers, bytes(chance.randrange(3))))
    path = write(tmp_path / "random.pcap", packets)
    (one, counters), (other, _) = (sense(path, max_connections=16, max_hosts=16) for _ in range(2))
    assert one.tolist() == other.tolist()
    ended = one[one["final"]]
    assert len(ended) == one["first"].sum() == counters["connections"]
    assert (ended["orig_packets"] + ended["resp_packets"]).sum() + counters["skipped_duplicate"] == len(packets)
    assert (np.diff(one["began"][one["first"]]) >= 0).all()
