"""The tables of host behaviour.

Counts are kept in spans. A span begins with the first event after the last one ran out, so a count is always exact
for a recent stretch of time no longer than its name says.
"""

import numpy as np

from sensor.jit import Row, clear, kernel
from sensor.packet import ADDRESS, SECOND
from sensor.recycling import RECYCLED

TEN_SECONDS, MINUTE, HOUR, DAY = (seconds * SECOND for seconds in (10, 60, 3600, 86400))


def _span(counts: str) -> np.dtype:
    return np.dtype([("ends", "i8"), *((name, "f4") for name in counts.split())], align=True)


def _row(*fields: tuple[str, object]) -> np.dtype:
    return np.dtype([*RECYCLED, *fields], align=True)


_SOURCE = _span("attempts failed odd answered")
_SPREAD = _span("tried failed dead near varied logins")
_VISITS = _span("connections half_open requests held stalled failed_logins brief_logins good_logins lookalikes")
_LOAD = _span(
    "attempts failed sources scanners half_open unsolicited reflectors futile copies futile_kb strays icmp requests "
    "stalled bad_fragments"
)

SOURCE = _row(("is_peer", "?"), ("minute", _SOURCE), ("hour", _SOURCE), ("day", _SOURCE))
"""One source."""

SPREAD = _row(
    ("last_failed", "i8"),
    ("last_unsolicited", "i8"),
    ("last_host", ADDRESS),
    ("last_mark", "u4"),
    ("minute", _SPREAD),
    ("hour", _SPREAD),
    ("day", _SPREAD),
)
"""One source on one target, spreading over its ports; or on one service, spreading over hosts."""

PATH = _row(
    ("last_tried", "i8"),
    ("last_worked", "i8"),
    ("last_failed", "i8"),
    ("last_login", "i8"),
    ("last_sent", "f4"),
    ("last_received", "f4"),
    ("ten", _VISITS),
    ("minute", _VISITS),
    ("hour", _VISITS),
    ("day", _VISITS),
)
"""One source, one target and one service."""

TARGET = _row(
    ("strangers", "i8"),
    ("last_service", "i8"),
    ("last_mark", "u4"),
    ("second", _LOAD),
    ("ten", _LOAD),
    ("minute", _LOAD),
)
"""One target."""

PROGRESS = np.dtype(
    [
        ("id", "i8"),
        *((name, "f4") for name in ("failed_logins", "good_logins", "requests", "bad_fragments", "bytes")),
        *((name, "f4") for name in ("held", "stalled", "brief")),
    ],
    align=True,
)
"""The running totals of one connection, so that each of its records adds only what is new."""


@kernel
def renew(span: Row, now: int, length: int) -> None:
    if now >= span.ends:
        clear(span)
        span.ends = now + length


@kernel
def is_new_in(span: Row, length: int, last_seen: int) -> bool:
    """Has something that was last seen then (0 for never) yet to be counted in this span?"""
    return last_seen == 0 or last_seen < span.ends - length
