"""The tracker: follows each packet into its connection, and gives records as time passes."""

from collections.abc import Iterator

import numpy as np

from config.sensor import SensorSettings
from sensor.connections.clock import believable_time, steady_time
from sensor.connections.datagrams import count_datagram
from sensor.connections.icmp import link_reply
from sensor.connections.identity import flow_key, is_duplicate, is_from_originator, is_icmp
from sensor.connections.lifecycle import RECORDS_PER_PACKET, attend, detach, make_room, open_connection
from sensor.connections.table import ARRIVAL, CONNECTION, TICK, TIMEOUTS, TRACKING, WHEEL_TICKS
from sensor.connections.tcp import follow, is_retry, starts_anew
from sensor.connections.timers import empty_wheel, expiry, soonest, stop_waiting, wait_until, waiting_at
from sensor.jit import Array, Row, entry, kernel, prefetch, zeros
from sensor.packet import PACKET, SECOND, TCP, Block
from sensor.record import RECORD
from sensor.tables import NOWHERE, bucket_of, find, new_buckets, new_seed

BATCH_RECORDS = 4096
FETCH_AHEAD = 8
NOTHING = Block(np.zeros(0, np.uint8), zeros(0, PACKET), 0)


class Tracker:
    """With `export`, every connection gives a final record, even one that repeats its last."""

    def __init__(self, settings: SensorSettings, export: bool = False) -> None:
        self._state = zeros(1, TRACKING)
        self._buckets = new_buckets(settings.max_connections)
        self._rows = zeros(1 + settings.max_connections + WHEEL_TICKS, CONNECTION)
        empty_wheel(self._rows)
        for name in TIMEOUTS:
            self._state[name] = round(getattr(settings, name) * SECOND)
        self._state["vlan_in_key"], self._state["export"] = settings.vlan_in_key, export
        self._state["seed"], self._state["capacity"], self._state["untouched"] = new_seed(), settings.max_connections, 1
        self.counts = self._state["counts"]

    @property
    def live(self) -> int:
        return int(self._state["live"][0])

    def track(self, block: Block, ending: bool = False) -> Iterator[tuple[Array, Array]]:
        """Give the packets, now marked with their connections, in runs, each with the records made meanwhile."""
        packets = block.packets
        arrivals = np.empty(len(packets), np.dtype((np.record, ARRIVAL)))
        _prepare(self._state, packets, arrivals, block.time)
        tables, done = (self._state, self._buckets, self._rows), False
        while not done:
            records = np.empty(BATCH_RECORDS, np.dtype((np.record, RECORD)))
            taken, written, done = _track(*tables, block.data, packets, arrivals, records, ending)
            yield packets[:taken], records[:written]
            packets, arrivals = packets[taken:], arrivals[taken:]

    def finish(self) -> Iterator[tuple[Array, Array]]:
        """End every connection."""
        return self.track(NOTHING._replace(time=int(self._state["packet_time"][0])), ending=True)


@entry
def _prepare(states: Array, packets: Array, arrivals: Array, block_time: int) -> None:
    state = states[0]
    for index in range(len(packets)):
        arrival = arrivals[index]
        arrival.time = steady_time(state, believable_time(state, packets, index))
        arrival.key = flow_key(state, packets[index])
        arrival.duplicate = is_duplicate(state, packets[index], arrival.time)
    if len(packets) == 0 or block_time > packets[-1].time:
        steady_time(state, block_time)


@entry
def _track(
    states: Array, buckets: Array, rows: Array, data: Array, packets: Array, arrivals: Array, out: Array, ending: bool
) -> tuple[int, int, bool]:
    """Work until the packets are done or `out` is full. Returns packets taken, records written, and whether done."""
    state = states[0]
    state.written = index = 0
    while state.written + RECORDS_PER_PACKET <= len(out):
        state.position = index
        time = arrivals[index].time if index < len(packets) else state.steady_time
        slot = soonest(state, rows) if ending and state.live else due_by(state, rows, time)
        if slot != NOWHERE:
            prefetch(rows, rows[slot].later)
            attend(state, buckets, rows, out, slot, ending)
        elif index == len(packets):
            return index, state.written, True
        else:
            if index + 2 * FETCH_AHEAD < len(packets):
                prefetch(buckets, bucket_of(buckets, arrivals[index + 2 * FETCH_AHEAD].key))
                prefetch(rows, buckets[bucket_of(buckets, arrivals[index + FETCH_AHEAD].key)])
            receive(state, buckets, rows, out, data, packets[index], arrivals[index])
            index += 1
    return index, state.written, False


@kernel
def due_by(state: Row, rows: Array, time: int) -> int:
    """Turn the wheel towards `time`, stopping at the first connection that is due."""
    last_tick = time // TICK
    if state.live == 0:
        state.tick = last_tick
    while True:
        slot = waiting_at(rows, state.tick)
        if slot != NOWHERE:
            state.now = max(state.now, state.tick * TICK)
            return slot
        if state.tick >= last_tick:
            state.now = time
            return NOWHERE
        state.tick += 1


@kernel
def receive(state: Row, buckets: Array, rows: Array, out: Array, data: Array, packet: Row, arrival: Row) -> None:
    packet.fresh_bytes, packet.after_gap = 0, False
    if arrival.duplicate:
        state.counts.skipped_duplicate += 1
        packet.connection = packet.slot = NOWHERE
        return
    slot = find(buckets, rows, arrival.key)
    retry = False
    if slot != NOWHERE and is_another(rows[slot], packet):
        retry = is_retry(rows[slot], packet)
        detach(buckets, rows, rows[slot])
        slot = NOWHERE
    if slot == NOWHERE:
        if state.live == state.capacity:
            make_room(state, buckets, rows, out)
        slot = open_connection(state, buckets, rows, packet, arrival.key)
        rows[slot].retry = retry
        if is_icmp(packet.proto):
            link_reply(state, buckets, rows, data, packet, rows[slot])
    connection = rows[slot]
    was_closed = connection.closed
    count_packet(state, connection, packet, data)
    if connection.closed and not was_closed and connection.looks:
        stop_waiting(rows, connection)
        wait_until(state, rows, connection, min(expiry(state, connection), connection.next_look))


@kernel
def is_another(connection: Row, packet: Row) -> bool:
    """Does the packet start a new connection in the place of this one?"""
    if packet.later_fragment:
        return False
    if packet.proto == TCP:
        return starts_anew(connection, packet, is_from_originator(connection, packet))
    return is_icmp(packet.proto)


@kernel
def count_packet(state: Row, connection: Row, packet: Row, data: Array) -> None:
    from_originator = is_from_originator(connection, packet)
    side = connection.orig if from_originator else connection.resp
    packet.connection, packet.slot, packet.from_originator = connection.id, connection.slot, from_originator
    packet.ordinal = connection.orig.packets + connection.resp.packets
    connection.news |= not connection.closed or packet.payload_length > 0
    connection.last_active = state.now
    if not connection.closed and packet.time - connection.start <= state.now - connection.began + SECOND:
        connection.end = max(connection.end, packet.time)
    connection.tunnelled |= packet.tunnelled
    connection.wrong_fragments += packet.wrong_fragment
    if packet.proto != TCP:
        count_datagram(connection, side, packet, data)
    elif not packet.later_fragment:
        follow(connection, packet, from_originator)
    side.packets += 1
