"""What one source does: how its attempts fare, how it spreads over ports and hosts, and how it logs in."""

import numpy as np

from sensor.hosts.rows import DAY, HOUR, MINUTE, TEN_SECONDS, is_new_in, renew
from sensor.jit import Row, kernel
from sensor.packet import UDP

NEIGHBOURHOOD_BITS = 16
SIZE_TOLERANCE = 0.05
SIZE_SLACK = 48


@kernel
def share(part: float, whole: float) -> float:
    return part / max(whole, np.float32(1))  # type: ignore[return-value]


@kernel
def tally_source(source: Row, record: Row, news: Row) -> None:
    answered = record.refused or (record.resp_packets and not record.failed) or (record.icmp and not record.failed)
    for span, length in ((source.minute, MINUTE), (source.hour, HOUR), (source.day, DAY)):
        renew(span, record.time, length)
        span.attempts += news.attempt
        span.failed += news.failed
        span.answered += answered != 0
        span.odd += news.attempt * record.odd_probe
    record.source_attempts_1m = source.minute.attempts
    record.source_odd_1h = source.hour.odd
    record.source_failed_1m = share(source.minute.failed, source.minute.attempts)
    record.source_failed_1d = share(source.day.failed, source.day.attempts)
    record.source_heard = source.day.answered > 0
    record.known_peer = source.is_peer
    turned_away = record.login_attempts > 0 and not record.login_success
    source.is_peer |= record.handshake > 0 and record.src_bytes > 0 and record.dst_bytes > 0 and not turned_away


@kernel
def tally_spread(spread: Row, path: Row, record: Row, news: Row, target: Row) -> None:
    """Count the paths that are new to each span: each is another port of a host, or another host for a service."""
    near = target.high == spread.last_host.high and (
        target.high != 0 or (target.low ^ spread.last_host.low) >> np.uint64(NEIGHBOURHOOD_BITS) == 0
    )
    varied = record.proto == UDP and spread.last_mark != 0 and record.payload_mark != spread.last_mark
    for span, length in ((spread.minute, MINUTE), (spread.hour, HOUR), (spread.day, DAY)):
        renew(span, record.time, length)
        span.failed += news.failed
        if news.attempt and is_new_in(span, length, path.last_tried):
            span.tried += 1
            span.near += near
            span.varied += varied
        if news.failed and is_new_in(span, length, path.last_failed):
            span.dead += path.last_worked == 0 or record.time - path.last_worked > DAY  # an outage is no discovery
        if news.brief_logins + news.failed_logins and record.resp_packets and is_new_in(span, length, path.last_login):
            span.logins += path.day.good_logins + news.good_logins == 0
    if news.attempt:
        spread.last_host.high, spread.last_host.low = target.high, target.low
        spread.last_mark = record.payload_mark


@kernel
def report_spread(source: Row, ports: Row, hosts: Row, record: Row) -> None:
    record.ports_1m = ports.minute.tried
    record.dead_ports_1m, record.dead_ports_1h, record.dead_ports_1d = (
        ports.minute.dead,
        ports.hour.dead,
        ports.day.dead,
    )
    record.dead_port_share_1d = share(ports.day.dead, ports.day.tried)
    record.hosts_1m = hosts.minute.tried
    record.dead_hosts_1m, record.dead_hosts_1h, record.dead_hosts_1d = (
        hosts.minute.dead,
        hosts.hour.dead,
        hosts.day.dead,
    )
    record.dead_host_share_1d = share(hosts.day.dead, hosts.day.tried)
    record.near_host_share_1d = share(hosts.day.near, hosts.day.tried - np.float32(1))
    record.focus_1d = min(share(hosts.day.failed, source.day.failed), 1)
    record.varied_share_1d = share(hosts.day.varied, hosts.day.tried)
    record.login_hosts_1h, record.login_hosts_1d = hosts.hour.logins, hosts.day.logins


@kernel
def is_alike(size: float, other: float) -> bool:
    return abs(size - other) <= SIZE_SLACK + SIZE_TOLERANCE * other


@kernel
def tally_path(path: Row, record: Row, news: Row) -> None:
    lookalike = False
    if news.brief:
        lookalike = is_alike(record.src_bytes, path.last_sent) and is_alike(record.dst_bytes, path.last_received)
        path.last_sent, path.last_received = record.src_bytes, record.dst_bytes
    for span, length in ((path.ten, TEN_SECONDS), (path.minute, MINUTE), (path.hour, HOUR), (path.day, DAY)):
        renew(span, record.time, length)
        span.connections += news.attempt
        span.half_open += news.half_open
        span.requests += news.requests
        span.held += news.held
        span.stalled += news.stalled
        span.failed_logins += news.failed_logins
        span.brief_logins += news.brief_logins
        span.good_logins += news.good_logins
        span.lookalikes += lookalike
    if news.attempt:
        path.last_tried = record.time
    if news.failed:
        path.last_failed = record.time
    elif news.attempt:
        path.last_worked = record.time
    if news.brief_logins + news.failed_logins:
        path.last_login = record.time


@kernel
def report_path(path: Row, record: Row) -> None:
    record.repeats_10s, record.repeats_1d = path.ten.connections, path.day.connections
    record.half_opens_10s, record.requests_10s = path.ten.half_open, path.ten.requests
    record.held_1m, record.stalled_1m = path.minute.held, path.minute.stalled
    record.failed_logins_1m = path.minute.failed_logins
    record.failed_logins_1h, record.failed_logins_1d = path.hour.failed_logins, path.day.failed_logins
    record.brief_logins_1h, record.brief_logins_1d = path.hour.brief_logins, path.day.brief_logins
    record.good_logins_1d = path.day.good_logins
    record.lookalikes_1m, record.lookalikes_1h = path.minute.lookalikes, path.hour.lookalikes
