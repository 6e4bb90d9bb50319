"""Variants of a recording: farther away, slower, or seen by a worse sensor.

Each edit takes a capture and a `random.Random`, and returns a new capture.
"""

import numpy as np

from tests.lab.captures.capture import SECOND
from tests.lab.captures.headers import Headers

LOCKSTEP_TURNS = 12  # Past these, a transfer is taken to keep its window full.


def _generator(rng):
    return np.random.default_rng(rng.getrandbits(64))


def distant(capture, rng):
    """Add a round-trip time, since a virtual cable has none and a model would learn that."""
    headers = Headers(capture)
    typical = rng.choice([0.0002, 0.001, 0.005, 0.02, 0.04, 0.08]) * SECOND
    per_host = _generator(rng).lognormal(0, 0.4, len(headers.hosts))
    round_trip = typical * per_host[headers.source] * per_host[headers.destination]

    order = np.argsort(headers.connection, kind="stable")
    connection = headers.connection[order]
    from_far_end = headers.from_opener[order] == (rng.random() < 0.5)
    turns = np.cumsum(from_far_end & ~np.roll(from_far_end, 1))
    turns -= turns[np.searchsorted(connection, connection)]
    delay = np.empty(len(capture))
    delay[order] = np.minimum(turns, LOCKSTEP_TURNS)
    delay *= round_trip[headers.openers][headers.connection] * headers.outer.has_ports
    # Later fragments name no port, so they cannot follow their connection.
    return capture if headers.outer.later_fragment.any() else capture.delayed(delay).in_order()


def _restarted(capture, new_starts):
    capture = capture[Headers(capture).is_traffic]
    headers = Headers(capture)
    starts = capture.time[headers.openers] - capture.time[0]
    return capture.delayed((new_starts(starts) - starts)[headers.connection]).in_order()


def spaced(*gaps):
    """Start connections about one of `gaps` seconds apart, each unchanged in itself."""

    def slow(capture, rng):
        gap, jitter = rng.choice(gaps) * SECOND, rng.choice([0.01, 0.2, 0.5])
        draw = _generator(rng).uniform
        return _restarted(capture, lambda s: np.cumsum(gap * draw(1 - jitter, 1 + jitter, len(s))))

    return slow


def stretched(*durations):
    """Spread the connections' starts over one of `durations` seconds, keeping their rhythm."""

    def long(capture, rng):
        duration = rng.choice(durations) * SECOND
        return _restarted(capture, lambda starts: starts * (duration / max(starts[-1], 1)))

    return long


def hurried(*durations):
    """Run the whole recording faster, if it lasts longer than one of `durations` seconds."""

    def fast(capture, rng):
        capture = capture[Headers(capture).is_traffic]
        saved = max(0, 1 - rng.choice(durations) * SECOND / capture.duration)
        return capture.delayed((capture.time[0] - capture.time) * saved)

    return fast


def requests_only(capture, _rng):
    return capture[Headers(capture).from_opener]


def replies_only(capture, _rng):
    return capture[~Headers(capture).from_opener]


def lossy(capture, rng):
    return capture[_generator(rng).random(len(capture)) > rng.choice([0.02, 0.05, 0.1, 0.25])]


def short_snaplen(capture, rng):
    return capture.cut(rng.choice([96, 128, 256]))


def mid_stream(capture, rng):
    """Start and stop the sensor while connections are open."""
    start, stop = rng.uniform(0.2, 0.5), rng.uniform(0.8, 1)
    return capture[int(start * len(capture)) : int(stop * len(capture)) + 1]


ANY_DAMAGE = (requests_only, replies_only, lossy, short_snaplen, mid_stream)
