"""KDD's 19 window features, at a constant cost per connection.

A connection joins two groups, its destination host and its service, and each group has two windows: the RECENT
connections of two seconds, and the LAST 255 of any age. One ring holds the members of all windows, each linked to the
next newer member of its groups. A window is the oldest member that it still holds, and running sums. Tallies count the
members per host and service, and per host and source port, which gives the "same" and "distinct" shares.
"""

from typing import NamedTuple

import numpy as np

from config.sensor import SensorSettings
from sensor.features.kdd import FLAGS, WINDOWS
from sensor.features.words import word_of, words_of
from sensor.jit import Array, Row, entry, kernel, prefetch, zeros
from sensor.packet import ICMP, ICMPV6, SECOND
from sensor.tables import (
    INDEXED,
    NOWHERE,
    bucket_of,
    find,
    insert,
    mix,
    mix_address,
    new_buckets,
    new_counts,
    new_seed,
    remove,
)

HOST, SERVICE = 0, 1
RECENT, LAST = 0, 1
RECENT_AGE, RECENT_SIZE, LAST_SIZE = 2 * SECOND, 511, 255
AHEAD = 3

OPEN = np.isin(FLAGS, ["S1", "S2", "S3"])
HALF_OPEN = np.isin(FLAGS, ["S0", "S1", "S2", "S3", "SH"])
RESET = np.isin(FLAGS, ["REJ", "RSTO", "RSTR", "RSTOS0"])

FIRST_COLUMN = word_of(WINDOWS[0].name)
COLUMNS = len(WINDOWS)

MEMBER = np.dtype(
    [
        ("began", "i8"),
        ("group", "u4", 2),  # by HOST and SERVICE
        ("newer", "u4", 2),
        ("pair", "u4"),  # the tally of its host and service
        ("port", "u4"),  # the tally of its host and source port
        ("half_open", "?"),
        ("reset", "?"),
        ("windows", "u1"),  # a bit for each window that holds it
    ],
    align=True,
)
GROUP = np.dtype(
    [
        *INDEXED,
        ("newest", "u4"),
        ("oldest", "u4", 2),  # by RECENT and LAST, like all that follows
        *((name, "i2", 2) for name in ("size", "half_open", "reset", "distinct")),
    ],
    align=True,
)
TALLY = np.dtype([*INDEXED, ("total", "i2"), ("members", "i2", 4)], align=True)  # members by `_window`


class Pool(NamedTuple):
    """Indexed rows. Row 0 holds the head of the list of free rows in `next`, and how many were ever used in `key`."""

    buckets: Array
    rows: Array


class Windows:
    """Fills in the window features. A connection's first record sets them, and its later records repeat them."""

    def __init__(self, settings: SensorSettings) -> None:
        rows = 2 * settings.max_window + 1
        self.counts = new_counts()
        self._seed = new_seed()
        self._position = 0
        self._ring = zeros(settings.max_window, MEMBER)
        self._groups = Pool(new_buckets(rows - 1), zeros(rows, GROUP))
        self._tallies = Pool(new_buckets(rows - 1), zeros(rows, TALLY))
        self._by_slot = np.zeros((settings.max_connections + 1, len(WINDOWS)), np.float32)

    def fill(self, records: Array) -> None:
        """`flag` must be filled in already."""
        tables = self._ring, self._groups, self._tallies, self._by_slot, self.counts
        self._position = _fill(records, words_of(records), self._position, self._seed, *tables)


@kernel
def _acquire(pool: Pool, key: int) -> int:
    """The row with this key, made if there is none."""
    row = find(pool.buckets, pool.rows, key)
    if row == NOWHERE:
        spare = pool.rows[0]
        if spare.next == NOWHERE:
            spare.key = row = np.int64(spare.key) + 1  # type: ignore[assignment]
        else:
            row = np.int64(spare.next)  # type: ignore[assignment]
            spare.next = pool.rows[row].next
        insert(pool.buckets, pool.rows, row, key)
    return row


@kernel
def _release(pool: Pool, row: int) -> None:
    """Give up a row whose sums are all zero again."""
    remove(pool.buckets, pool.rows, row)
    pool.rows[row].next = pool.rows[0].next
    pool.rows[0].next = row


@kernel
def _window(side: int, span: int) -> int:
    return 2 * side + span


@kernel
def _add(member: Row, group: Row, pair: Row, side: int, span: int, step: int) -> None:
    """Count a member into a window (step 1) or out of it (step -1)."""
    window = _window(side, span)
    before = pair.members[window]
    pair.members[window] = before + step
    pair.total += step
    member.windows ^= 1 << window
    group.size[span] += step
    group.half_open[span] += step * member.half_open
    group.reset[span] += step * member.reset
    group.distinct[span] += step * (before == 0 or before + step == 0)


@kernel
def _drop_oldest(ring: Array, group: Row, tallies: Pool, side: int, span: int) -> None:
    member = ring[group.oldest[span]]
    group.oldest[span] = member.newer[side]
    pair = tallies.rows[member.pair]
    _add(member, group, pair, side, span, -1)
    if pair.total == 0:
        _release(tallies, member.pair)
    if side == HOST and span == LAST:
        tallies.rows[member.port].total -= 1
        if tallies.rows[member.port].total == 0:
            _release(tallies, member.port)


@kernel
def _vacate(ring: Array, position: int, groups: Pool, tallies: Pool, now: int) -> bool:
    """Take the ring's oldest member out of its windows, and say whether that is before its time."""
    member, early = ring[position], False
    for side in range(2):
        group = groups.rows[member.group[side]]
        for span in range(2):
            if member.windows & 1 << _window(side, span):
                early |= span == LAST or now - member.began < RECENT_AGE
                _drop_oldest(ring, group, tallies, side, span)
                if group.size[RECENT] + group.size[LAST] == 0:
                    _release(groups, member.group[side])
    return early


@kernel
def _join(ring: Array, position: int, group: Row, tallies: Pool, side: int) -> None:
    """Add a member to both windows of a group, and drop those that no longer belong."""
    member = ring[position]
    if group.size[RECENT] + group.size[LAST]:
        ring[group.newest].newer[side] = position
    group.newest = position
    for span in range(2):
        if group.size[span] == 0:
            group.oldest[span] = position
        _add(member, group, tallies.rows[member.pair], side, span, 1)
    while group.size[RECENT] > RECENT_SIZE or member.began - ring[group.oldest[RECENT]].began >= RECENT_AGE:
        _drop_oldest(ring, group, tallies, side, RECENT)
    if group.size[LAST] > LAST_SIZE:
        _drop_oldest(ring, group, tallies, side, LAST)


@kernel
def _keys(record: Row, seed: int) -> tuple[int, int, int, int]:
    """The keys of a connection's host, service, pair and port."""
    icmp = record.proto == ICMP or record.proto == ICMPV6
    service = int(record.proto) << 16 | (record.src_port if icmp else record.dest_port)
    source_port = 1 << 24 | (0 if icmp else int(record.src_port))  # above every service
    host = mix_address(seed, record.dest)
    return host, mix(seed, service), mix(host, service), mix(host, source_port)


@kernel
def _warm_up(pool: Pool, coming: int, leaving_later: int, leaving_sooner: int) -> None:
    """Start to load the bucket of a key that is coming, and rows that may be released, then their buckets."""
    prefetch(pool.buckets, bucket_of(pool.buckets, coming))
    prefetch(pool.rows, leaving_later)
    prefetch(pool.buckets, bucket_of(pool.buckets, pool.rows[leaving_sooner].key))


@kernel
def _look_ahead(record: Row, later: Row, sooner: Row, groups: Pool, tallies: Pool, seed: int) -> None:
    host, service, pair, port = _keys(record, seed)
    _warm_up(groups, host, later.group[HOST], sooner.group[HOST])
    _warm_up(groups, service, later.group[SERVICE], sooner.group[SERVICE])
    _warm_up(tallies, pair, later.pair, sooner.pair)
    _warm_up(tallies, port, later.port, sooner.port)


@kernel
def _enrol(member: Row, record: Row, groups: Pool, tallies: Pool, seed: int) -> None:
    host, service, pair, port = _keys(record, seed)
    member.group[HOST] = _acquire(groups, host)
    member.group[SERVICE] = _acquire(groups, service)
    member.pair = _acquire(tallies, pair)
    member.port = _acquire(tallies, port)
    tallies.rows[member.port].total += 1
    flag = int(record.flag)
    member.began = record.began
    member.half_open = HALF_OPEN[flag] and not (record.provisional and OPEN[flag])
    member.reset = RESET[flag]


@kernel
def _share(part: int, whole: int) -> float:
    """KDD's rates have two decimals."""
    return np.rint(np.float32(100 * part) / np.float32(whole)) / np.float32(100)  # type: ignore[no-any-return]


@kernel
def _variety(group: Row, span: int) -> float:
    return _share(group.distinct[span] * (group.distinct[span] > 1), group.size[span])


@kernel
def _describe(record: Row, host: Row, service: Row, pair: Row, port: Row) -> None:
    record.count = host.size[RECENT]
    record.serror_rate = _share(host.half_open[RECENT], host.size[RECENT])
    record.rerror_rate = _share(host.reset[RECENT], host.size[RECENT])
    record.same_srv_rate = _share(pair.members[_window(HOST, RECENT)], host.size[RECENT])
    record.diff_srv_rate = _variety(host, RECENT)

    record.srv_count = service.size[RECENT]
    record.srv_serror_rate = _share(service.half_open[RECENT], service.size[RECENT])
    record.srv_rerror_rate = _share(service.reset[RECENT], service.size[RECENT])
    record.srv_diff_host_rate = _variety(service, RECENT)

    record.dst_host_count = host.size[LAST]
    record.dst_host_serror_rate = _share(host.half_open[LAST], host.size[LAST])
    record.dst_host_rerror_rate = _share(host.reset[LAST], host.size[LAST])
    record.dst_host_same_srv_rate = _share(pair.members[_window(HOST, LAST)], host.size[LAST])
    record.dst_host_same_src_port_rate = _share(port.total, host.size[LAST])
    record.dst_host_diff_srv_rate = _variety(host, LAST)

    record.dst_host_srv_count = service.size[LAST]
    record.dst_host_srv_serror_rate = _share(service.half_open[LAST], service.size[LAST])
    record.dst_host_srv_rerror_rate = _share(service.reset[LAST], service.size[LAST])
    record.dst_host_srv_diff_host_rate = _variety(service, LAST)


@entry
def _fill(
    records: Array,
    features: Array,
    position: int,
    seed: int,
    ring: Array,
    groups: Pool,
    tallies: Pool,
    by_slot: Array,
    counts: Array,
) -> int:
    for index in range(len(records)):
        record = records[index]
        if not record.first:
            for column in range(COLUMNS):
                features[index, FIRST_COLUMN + column] = by_slot[record.slot, column]
            continue
        if index + AHEAD < len(records) and position + 2 * AHEAD < len(ring):
            _look_ahead(
                records[index + AHEAD], ring[position + 2 * AHEAD], ring[position + AHEAD], groups, tallies, seed
            )
        member = ring[position]
        if member.windows:
            counts[0].windows_evicted += _vacate(ring, position, groups, tallies, record.began)
        _enrol(member, record, groups, tallies, seed)
        for side in range(2):
            _join(ring, position, groups.rows[member.group[side]], tallies, side)
        host, service = groups.rows[member.group[HOST]], groups.rows[member.group[SERVICE]]
        _describe(record, host, service, tallies.rows[member.pair], tallies.rows[member.port])
        if not record.final:
            for column in range(COLUMNS):
                by_slot[record.slot, column] = features[index, FIRST_COLUMN + column]
        position = position + 1 if position + 1 < len(ring) else 0
    return position
