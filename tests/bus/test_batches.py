"""The link from sensor to detector."""

import random

import numpy as np
import zmq
from msgspec import msgpack

from bus.links import Links
from bus.messages import BatchHeader
from config.settings import load_settings
from console.pipeline import DEMO_CAPTURE
from detector.runner import DetectorRunner
from sensor.capture.files import CaptureFiles
from sensor.record import RECORD
from sensor.runner import LAYOUT
from sensor.stage import Sensor
from tests.fuzzing import EFFORT, mutate
from tests.wiring import running_storage


def test_a_batch_that_is_damaged_or_of_another_version_is_counted_and_passed_over():
    rng, settings = random.Random(1), load_settings()
    header, records = msgpack.encode(BatchHeader(LAYOUT, 0)), np.zeros(3, RECORD).tobytes()
    bad = [
        [msgpack.encode(BatchHeader(LAYOUT + 1, 0)), records],
        [msgpack.encode(BatchHeader(LAYOUT, -1)), records],
        [msgpack.encode(BatchHeader(LAYOUT, 0, sampled=1000)), b"short"],
        [header, records[:-1]],
        [header],
        *([rng.randbytes(rng.randrange(40)), records] for _ in range(200)),
    ]
    with running_storage(settings), Links() as links:
        detector = DetectorRunner(links, settings)
        sensor = links.connect(zmq.PUSH, settings.bus.records)
        for frames in (*bad, [header, records]):
            sensor.send_multipart(frames)
        for _ in range(len(bad) + 50):
            if not detector.counters()["records"]:
                detector.step()
    assert (detector.counters()["batches_rejected"], detector.counters()["records"]) == (len(bad), 3)


def test_fuzzed_batches_do_not_stop_the_detector():
    rng, settings, messages = random.Random(2), load_settings(), []

    def keep(sample):
        messages.append((BatchHeader(LAYOUT, 0, sampled=sample.packets), sample.data.tobytes()))

    sensor = Sensor(settings.sensor, keep=keep)
    for block in CaptureFiles([str(DEMO_CAPTURE)], settings.sensor):
        for start in range(0, len(block.packets), 50):
            packets = block.packets[start : start + 50]
            for records in sensor.process(block._replace(packets=packets, time=int(packets["time"][-1]))):
                messages.append((BatchHeader(LAYOUT, int(records["time"][-1])), records[:50].tobytes()))

    with running_storage(settings), Links() as links:
        detector = DetectorRunner(links, settings)
        socket = links.connect(zmq.PUSH, settings.bus.records, sndhwm=0)
        for header, payload in messages * (3 * EFFORT):
            frames = [msgpack.encode(header), payload]
            damaged = rng.choice([0, 1, 1, 1])
            frames[damaged] = mutate(frames[damaged], rng)
            socket.send_multipart(frames)
            detector.step()
        detector.finish()
    assert detector.counters()["batches_rejected"] and detector.counters()["incidents"]
