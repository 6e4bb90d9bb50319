import numpy as np
import pytest
from msgspec.structs import replace

from config.evidence import EvidenceSettings
from config.sensor import SensorSettings
from sensor.capture.files import CaptureFiles
from sensor.evidence.collector import Collector
from sensor.evidence.history import History
from sensor.evidence.sampling import SAMPLED, Sample
from sensor.stage import Sensor
from tests.samples import incident
from tests.sensor.dialogues import EPOCH, Talk, in_order, tcp, write


def sampled(folder, traffic, **settings):
    collector = Collector(EvidenceSettings(**settings))
    sensor = Sensor(SensorSettings(), keep=collector.add)
    for block in CaptureFiles([str(write(folder / "a.pcap", traffic))], SensorSettings()):
        list(sensor.process(block))
    return collector


def about(*ids, **changes):
    example = replace(incident().examples[0], **{"start": EPOCH, **changes})
    return incident(examples=[replace(example, id=number) for number in ids])


def test_an_incident_gets_its_own_packets_and_each_only_once(tmp_path):
    ours, theirs = Talk(0.001).open().close(), Talk(sport=1234).open().close()
    collector = sampled(tmp_path, in_order(ours.packets, theirs.packets))
    (packets,) = collector.collect([about(2)])
    assert [packet.frame for packet in packets] == [packet.frame() for packet in ours.packets]
    assert [packet.time for packet in packets] == [EPOCH * 10**9 + round(p.time * 1e6) * 1000 for p in ours.packets]
    assert collector.collect([about(2, duration=9)]) == [[]]


def test_a_late_shell_is_kept_and_bulk_is_not(tmp_path):
    shell, bulk = Talk().open(), Talk(50, sport=1234).open().client("PA", b"\x16\x03\x01")
    for _ in range(300):
        shell.client("PA", b"ls\n").server("PA", b"a b\n")
        bulk.server("A", bytes(1400))
    shell.client("PA", b"id\n").server("PA", b"uid=0(root)\n")
    both = sampled(tmp_path, shell.packets + bulk.packets).collect([about(1), replace(about(2), key="bulk")])
    assert (len(both[0]), both[0][0].ordinal, both[0][-1].payload) == (64, 0, b"uid=0(root)\n")
    assert [packet.ordinal for packet in both[1]] == [0, 1, 2, 3, 4, 5, 8, 16, 32, 64, 128, 256]
    assert (len(both[1][-1].payload), both[1][-1].length) == (64, 1454)


def test_the_limit_holds_over_all_revisions(tmp_path):
    collector = sampled(tmp_path, [tcp(port / 1000, "S", dport=port) for port in range(1, 50)], packets=10)
    revisions = collector.collect([about(*range(1, count)) for count in (8, 20, 40)])
    assert list(map(len, revisions)) == [7, 3, 0]


def test_packets_from_before_a_restart_of_the_sensor_are_not_taken(tmp_path):
    assert sampled(tmp_path, Talk().open().packets).collect([about(1, start=EPOCH + 60)]) == [[]]


@pytest.mark.parametrize("longest", [20, 2000])
def test_the_history_gives_back_whole_packets_or_none_as_it_wraps(longest):
    chance, history, frames = np.random.default_rng(longest), History(1), [b""]
    for count in [*chance.integers(1, 3000, 20), 10000]:
        rows = np.zeros(count, SAMPLED)
        rows["connection"], rows["captured"] = len(frames) + np.arange(count), chance.integers(1, longest, count)
        frames += [chance.bytes(size) for size in rows["captured"]]
        history.add(Sample(count, np.frombuffer(rows.tobytes() + b"".join(frames[-count:]), np.uint8)))
        found = history.locate(set(range(1, len(frames), 7)))
        assert all(history.packet(*places[0]).frame == frames[number] for number, places in found.items())
        assert max(found) >= len(frames) - 7
    assert 1 not in found and len(found) > 100


@pytest.mark.parametrize("size", [0, 31, 33, 64, 70])
def test_a_damaged_sample_is_refused(size):
    with pytest.raises(ValueError):
        History(1).add(Sample(2, np.ones(size, np.uint8)))
