"""The link from sensor to detector."""

import random

import numpy as np
import zmq
from msgspec import msgpack

from bus.links import Links
from bus.messages import BatchHeader
from config.settings import load_settings
from detector.runner import DetectorRunner
from sensor.record import RECORD
from sensor.runner import LAYOUT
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
