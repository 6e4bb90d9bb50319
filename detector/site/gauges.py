"""The amounts that a baseline watches."""

from typing import NamedTuple

import numpy as np

from detector.models.scorers import Array
from sensor.record import COLUMN


class Gauge(NamedTuple):
    feature: str
    slack: float
    """So much is never remarkable, however quiet the site."""
    gate: str = ""
    """It counts only in connections that have this feature, so that a victim's real clients are not blamed."""


GAUGES = (
    Gauge("source_attempts_1m", 300),
    Gauge("source_odd_1h", 5, "odd_probe"),
    Gauge("ports_1m", 20),
    Gauge("dead_ports_1m", 10, "failed"),
    Gauge("dead_ports_1h", 15, "failed"),
    Gauge("dead_ports_1d", 20, "failed"),
    Gauge("hosts_1m", 100),
    Gauge("dead_hosts_1m", 15, "failed"),
    Gauge("dead_hosts_1h", 30, "failed"),
    Gauge("dead_hosts_1d", 60, "failed"),
    Gauge("repeats_10s", 100),
    Gauge("requests_10s", 200, "requests"),
    Gauge("half_opens_10s", 30, "half_open"),
    Gauge("held_1m", 30, "open_seconds"),
    Gauge("stalled_1m", 5, "open_seconds"),
    Gauge("failed_logins_1m", 5, "login_failures"),
    Gauge("failed_logins_1h", 10, "login_failures"),
    Gauge("failed_logins_1d", 20, "login_failures"),
    Gauge("brief_logins_1h", 10, "login_attempts"),
    Gauge("login_hosts_1h", 5, "login_attempts"),
    Gauge("lookalikes_1m", 60, "handshake"),
    Gauge("root_signs", 0.5),
    Gauge("shell_commands", 5),
    Gauge("wrong_fragment", 2),
    Gauge("src_bytes", 1e8),
    Gauge("target_attempts_10s", 500),
    Gauge("target_sources_10s", 50, "failed"),
    Gauge("target_half_opens_10s", 100, "half_open"),
    Gauge("target_unsolicited_10s", 100, "unsolicited"),
    Gauge("target_reflectors_10s", 20, "unsolicited"),
    Gauge("target_futile_10s", 500, "futile_packets"),
    Gauge("target_futile_kb_10s", 500, "futile_packets"),
    Gauge("target_strays_10s", 200, "stray_segment"),
    Gauge("target_icmp_10s", 200, "icmp"),
    Gauge("target_requests_10s", 500, "requests"),
    Gauge("target_stalled_1m", 10, "open_seconds"),
    Gauge("target_bad_fragments_1m", 5, "wrong_fragment"),
)

NAMES = tuple(gauge.feature for gauge in GAUGES)
COLUMNS = np.array([COLUMN[name] for name in NAMES])
SLACK = np.array([gauge.slack for gauge in GAUGES], np.float32)
AT_TARGET = np.array([name.startswith("target_") for name in NAMES])

_GATES = np.array([COLUMN[gauge.gate or gauge.feature] for gauge in GAUGES])
_LONG_SPANS = {"_1m": 60, "_1h": 3600, "_1d": 86400}


def readings(X: Array) -> Array:
    """For each row, what each gauge shows."""
    return X.take(COLUMNS, axis=1) * (X.take(_GATES, axis=1) > 0)


def projected(feature: str, value: float, seconds: float) -> float:
    """What a count would reach in its whole span, at the pace that it had for so many seconds."""
    return value * max(1, _LONG_SPANS.get(feature[-3:], 0) / max(seconds, 1))
