"""Seeded mutations of public captures."""

import contextlib
import random

import numpy as np

from config.errors import WeirError
from config.sensor import SensorSettings
from detector.runner import check_records
from sensor.capture.compression import decompressor_for
from sensor.capture.reader import read_frames
from sensor.capture.stream import Stream
from sensor.decode.decoder import Decoder
from sensor.decode.layers import LINK_TYPES
from sensor.stage import Sensor
from sensor.tables import new_counts
from tests.fuzzing import EFFORT, mutate
from tests.sensor.decoding import START, as_frames, numbered

INPUTS = 50_000 * EFFORT
BATCH = 5000


def samples(data):
    paths = sorted([*data.glob("zeek/*.pcap"), *data.glob("formats/*.pcap*")])
    assert paths
    return paths


def frames_in(path, size=1 << 16):
    with Stream(str(path)) as stream:
        for data, rows in read_frames(stream, size=size):
            for _, start, captured, _, link_type in rows.tolist():
                assert start + captured <= len(data)
                yield link_type, data[start : start + captured].tobytes()


def test_no_frame_harms_the_decoder_or_its_neighbours(data):
    chance = random.Random(1)
    seeds = [frames[:: len(frames) // 20 + 1] for path in samples(data) if (frames := list(frames_in(path)))]
    counts, settings = new_counts(), SensorSettings(max_fragments=64)
    decoder, sensor, emitted = Decoder(settings, counts), Sensor(settings), 0
    for turn in range(INPUTS // BATCH):
        picked = [chance.choice(chance.choice(seeds)) for _ in range(BATCH)]
        frames = [mutate(frame[:400], chance, 130) for _, frame in picked] + numbered([turn], size=77)
        links = [link if chance.random() < 0.9 else chance.choice(list(LINK_TYPES)) for link, _ in picked]
        batch = as_frames(frames, [*links, 1], step=10**5, start=START + turn * 10**9)
        batch.rows["length"][:BATCH:3] = 1500
        block = decoder.decode(batch, int(batch.rows["time"][-1]))
        packets = block.packets
        start, payload = packets["frame_start"].astype(int), packets["payload_start"].astype(int)
        assert np.all((start <= payload) & (payload + packets["payload_captured"] <= start + packets["frame_captured"]))
        assert np.all(
            (packets["payload_captured"] <= packets["payload_length"]) & (packets["payload_length"] < 1 << 16)
        )
        assert (turn, 77) in packets[["src_port", "payload_length"]][-70:].tolist()
        emitted += len(packets)
        for records in sensor.process(block):
            check_records(records)
    emitted += len(decoder.flush(START).packets)
    skipped = sum(int(counts[name][0]) for name in counts.dtype.names if name.startswith("skipped_"))
    assert emitted + skipped == counts["packets"][0] and emitted > INPUTS // 4


def test_no_container_harms_the_reader_and_block_size_changes_nothing(data, tmp_path):
    chance = random.Random(2)
    seeds = [path.read_bytes()[:3000] for path in samples(data) if path.parent.name == "formats"]
    path, read = tmp_path / "mutant", 0
    for _ in range(INPUTS // 100):
        path.write_bytes(mutate(chance.choice(seeds), chance, chance.choice([100, 3000])))
        with contextlib.suppress(WeirError):
            frames = list(frames_in(path))
            compressed = decompressor_for(path.read_bytes())  # A fault there costs what was being decompressed.
            assert compressed or frames == list(frames_in(path, size=257))
            read += bool(frames)
    assert read > INPUTS // 400
