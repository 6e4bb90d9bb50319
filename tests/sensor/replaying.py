"""Capture files to records, for tests."""

import numpy as np

from config.sensor import SensorSettings
from sensor.capture.files import CaptureFiles
from sensor.jit import zeros
from sensor.record import RECORD
from sensor.stage import Sensor


def sense(*paths, export=True, **settings):
    """Every record of the captures, and the sensor's counters."""
    settings = SensorSettings(**settings)
    sensor = Sensor(settings, export)
    batches = [batch for block in CaptureFiles(list(map(str, paths)), settings) for batch in sensor.process(block)]
    return np.concatenate([zeros(0, RECORD), *batches, *sensor.finish()], dtype=RECORD), sensor.counters()


def records_of(*paths, **settings):
    return sense(*paths, **settings)[0]
