"""What a record adds to the earlier ones of its connection."""

import numpy as np

from sensor.jit import Array, Row, clear, kernel

_ATTEMPT = ("attempt", "failed", "half_open", "unsolicited", "futile_kb", "bad_fragments")
_SESSION = ("requests", "held", "stalled", "failed_logins", "good_logins", "brief", "brief_logins")
NEWS = np.dtype([(name, "f4") for name in _ATTEMPT + _SESSION])

HELD_SECONDS = 5
BRIEF_SECONDS = 60
LITTLE_BYTES = 16_000


@kernel
def read_news(record: Row, progress: Array, news: Row) -> None:
    clear(news)
    if record.first:
        news.attempt, news.failed = 1, record.failed
        news.half_open, news.unsolicited = record.half_open, record.unsolicited
    payload = record.src_bytes + record.dst_bytes
    if payload == 0 and record.wrong_fragment == 0 and record.handshake == 0:
        return
    told = progress[record.slot]
    if told.id != record.id:
        clear(told)
        told.id = record.id
    if record.failed or record.unsolicited:
        news.futile_kb = (payload - told.bytes) / 1000
    told.bytes = payload
    news.bad_fragments, told.bad_fragments = record.wrong_fragment - told.bad_fragments, record.wrong_fragment
    news.requests, told.requests = record.requests - told.requests, record.requests
    news.failed_logins, told.failed_logins = max(record.login_failures - told.failed_logins, 0), record.login_failures
    news.good_logins, told.good_logins = record.login_success - told.good_logins, record.login_success
    if record.handshake and record.open_seconds >= HELD_SECONDS:
        if payload < LITTLE_BYTES and not told.held:
            news.held = told.held = 1
        slow_request = record.request_unfinished + record.dripping and payload < LITTLE_BYTES
        if (record.window_shut or slow_request) and not told.stalled:
            news.stalled = told.stalled = 1
    over = record.final or record.open_seconds == 0
    spoke = record.handshake or record.login_attempts
    if over and spoke and 0 < payload < LITTLE_BYTES and record.duration < BRIEF_SECONDS and not told.brief:
        news.brief = told.brief = 1
        news.brief_logins = record.login_attempts > 0 and not record.login_success
