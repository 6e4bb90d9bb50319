"""Takes each record through the tables of host behaviour, and writes what they hold into it."""

import numpy as np

from config.sensor import SensorSettings
from sensor.hosts.news import NEWS, read_news
from sensor.hosts.roles import actor_of, target_of, target_port
from sensor.hosts.rows import PATH, PROGRESS, SOURCE, SPREAD, TARGET
from sensor.hosts.sources import report_path, report_spread, tally_path, tally_source, tally_spread
from sensor.hosts.targets import count_scanners, is_lost_in_crowd, report_target, report_unasked, tally_target
from sensor.jit import Array, Row, entry, kernel, prefetch, zeros
from sensor.packet import UDP
from sensor.recycling import Table, evictions, new_table, peek, row_for
from sensor.tables import NOWHERE, bucket_of, find, mix, mix_address, new_seed

KEYS = np.dtype([(name, "u8") for name in ("source", "target", "pair", "reach", "path")] + [("service", "i8")])
TRACEROUTE_FIRST, TRACEROUTE_LAST = 33434, 33534
FETCH_AHEAD = 4


class HostBehaviour:
    def __init__(self, settings: SensorSettings) -> None:
        self._tables = [new_table(settings.max_hosts, row) for row in (SOURCE, TARGET, SPREAD, SPREAD, PATH)]
        self._progress = zeros(settings.max_connections + 1, PROGRESS)
        self._news = zeros(1, NEWS)
        self._seed = new_seed()

    @property
    def evicted(self) -> int:
        return sum(map(evictions, self._tables))

    def fill(self, records: Array) -> None:
        keys = np.empty(len(records), np.dtype((np.record, KEYS)))
        _fill(records, keys, self._seed, self._news, self._progress, *self._tables)


@entry
def _fill(
    records: Array,
    keys: Array,
    seed: int,
    scratch: Array,
    progress: Array,
    sources: Table,
    targets: Table,
    pairs: Table,
    reaches: Table,
    paths: Table,
) -> None:
    for index in range(len(records)):
        make_keys(seed, records[index], keys[index])
    news = scratch[0]
    for index in range(len(records)):
        if index + 2 * FETCH_AHEAD < len(records):
            far, near = keys[index + 2 * FETCH_AHEAD], keys[index + FETCH_AHEAD]
            fetch(sources, far.source, near.source)
            fetch(targets, far.target, near.target)
            fetch(pairs, far.pair, near.pair)
            fetch(reaches, far.reach, near.reach)
            fetch(paths, far.path, near.path)
        record, key = records[index], keys[index]
        if record.is_answer and not record.unsolicited and not record.handshake and not record.wrong_fragment:
            continue  # a victim's replies say nothing about the victim
        if (record.unsolicited or (record.reversed and record.stray_segment)) and was_called(seed, pairs, record):
            continue  # the sensor missed the request
        read_news(record, progress, news)
        target = row_for(targets, key.target, True)
        known = find(sources[0], sources[1], key.source) != NOWHERE
        remember = known or not is_lost_in_crowd(target, record, key.service)
        pair = row_for(pairs, key.pair, remember)
        tally_target(target, pair, record, news)
        report_target(target, record)
        if record.unsolicited:
            report_unasked(target, peek(sources, source_key(seed, target_of(record))), record)
        else:
            reach, path = row_for(reaches, key.reach, remember), row_for(paths, key.path, remember)
            source = row_for(sources, key.source, remember)
            tally_source(source, record, news)
            dead_ports = pair.minute.dead
            tally_spread(pair, path, record, news, target_of(record))
            count_scanners(target, pair, dead_ports, record)
            tally_spread(reach, path, record, news, target_of(record))
            report_spread(source, pair, reach, record)
            tally_path(path, record, news)
            report_path(path, record)


@kernel
def source_key(seed: int, host: Row) -> int:
    return mix_address(seed, host)


@kernel
def target_key(seed: int, host: Row) -> int:
    return mix_address(seed + 1, host)


@kernel
def make_keys(seed: int, record: Row, keys: Row) -> None:
    port = target_port(record)
    if record.proto == UDP and TRACEROUTE_FIRST <= port <= TRACEROUTE_LAST:
        port = TRACEROUTE_FIRST  # one service, which numbers its probes by port
    keys.service = np.int64(record.proto) << 16 | port
    keys.source = source_key(seed, actor_of(record))
    keys.target = target_key(seed, target_of(record))
    keys.pair = mix(keys.source, keys.target)
    keys.reach = mix(keys.source, keys.service)
    keys.path = mix(keys.pair, keys.service)


@kernel
def was_called(seed: int, pairs: Table, record: Row) -> bool:
    """Has the target itself lately tried to reach the one who acts here?"""
    key = mix(source_key(seed, target_of(record)), target_key(seed, actor_of(record)))
    return record.wrong_fragment == 0 and record.time < peek(pairs, key).hour.ends


@kernel
def fetch(table: Table, far_key: int, near_key: int) -> None:
    """Load the bucket of a later record, and the row of a sooner one."""
    buckets, rows, _ = table
    prefetch(buckets, bucket_of(buckets, far_key))
    prefetch(rows, buckets[bucket_of(buckets, near_key)])
