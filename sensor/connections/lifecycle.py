"""Opening, reporting and ending connections.

A connection is reported a second after it starts, so that attacks show quickly; again after eight; then at the interim
interval while it has news; and when it ends.
"""

from sensor.connections.describe import describe, opens_as_reply
from sensor.connections.identity import is_icmp, orient, remember_direction
from sensor.connections.table import TICK, WHEEL_TICKS
from sensor.connections.timers import expiry, soonest, stop_waiting, wait_until
from sensor.jit import Array, Row, clear, kernel
from sensor.packet import SECOND, TCP
from sensor.tables import NOWHERE, insert, remove

FIRST_LOOK = SECOND
SECOND_LOOK = 8 * SECOND
LOOKS_WITHOUT_NEWS = 3
"""Silence is news too in an open TCP connection, at first: it may be holding a server's slot."""

SPARED_PER_EVICTION = 8
RECORDS_PER_PACKET = SPARED_PER_EVICTION + 1


@kernel
def open_connection(state: Row, buckets: Array, rows: Array, packet: Row, key: int) -> int:
    slot = state.free
    if slot == NOWHERE:
        slot = state.untouched
        state.untouched += 1
    else:
        state.free = rows[slot].next
    clear(rows[slot])
    insert(buckets, rows, slot, key)
    state.live += 1
    state.counts.connections += 1
    connection = rows[slot]
    connection.id, connection.slot, connection.indexed = state.counts.connections, slot, True
    connection.proto, connection.vlan = packet.proto, packet.vlan
    connection.start = connection.end = packet.time
    connection.began = connection.last_look = state.now
    connection.next_look = state.now + FIRST_LOOK
    orient(state, connection, packet)
    connection.working = connection.continued
    connection.reply = not connection.continued and opens_as_reply(connection, packet)
    wait_until(state, rows, connection, connection.next_look)
    return slot


@kernel
def detach(buckets: Array, rows: Array, connection: Row) -> None:
    """Let no more packets find a connection. It is reported when its turn comes."""
    if connection.indexed:
        remove(buckets, rows, connection.slot)
        connection.indexed = False


@kernel
def attend(state: Row, buckets: Array, rows: Array, records: Array, slot: int, must_end: bool) -> None:
    """Report a connection whose turn has come, and end it or let it wait again."""
    connection = rows[slot]
    stop_waiting(rows, connection)
    ends = expiry(state, connection)
    final = must_end or ends <= state.now
    if final or connection.looks == 0 or connection.next_look <= state.now:
        look(state, connection, records, final, cut_short=ends > state.now)
    if final:
        end_connection(state, buckets, rows, connection)
    else:
        wait_until(state, rows, connection, min(ends, connection.next_look))


@kernel
def look(state: Row, connection: Row, records: Array, final: bool, cut_short: bool) -> None:
    is_open = connection.proto == TCP and connection.working and not connection.closed
    wanted = (state.export or connection.provisional) if final else is_open and connection.looks < LOOKS_WITHOUT_NEWS
    if wanted or connection.news:
        young = state.now - connection.began < state.interim_interval
        connection.provisional = is_open and young and cut_short
        clear(records[state.written])
        describe(state, connection, records[state.written])
        records[state.written].final = final
        state.written += 1
    connection.futile_packets = connection.copies = 0
    connection.news, connection.last_look = False, state.now
    wait = min(SECOND_LOOK - FIRST_LOOK, state.interim_interval) if connection.looks == 0 else state.interim_interval
    connection.next_look = state.now + wait
    connection.looks = min(connection.looks + 1, LOOKS_WITHOUT_NEWS)


@kernel
def end_connection(state: Row, buckets: Array, rows: Array, connection: Row) -> None:
    detach(buckets, rows, connection)
    if connection.working and not is_icmp(connection.proto):
        remember_direction(state, connection)
        if connection.proto == TCP and not connection.continued:
            state.counts.connections_established += 1
            state.counts.connections_one_sided += connection.orig.packets == 0 or connection.resp.packets == 0
    connection.next, state.free = state.free, connection.slot
    state.live -= 1


@kernel
def make_room(state: Row, buckets: Array, rows: Array, records: Array) -> None:
    """End the connection whose turn is next, sparing a few that work: a flood must not push out real sessions."""
    for spared in range(SPARED_PER_EVICTION + 1):
        slot = soonest(state, rows)
        connection = rows[slot]
        if connection.closed or not connection.working or spared == SPARED_PER_EVICTION:
            state.counts.connections_evicted += 1
            attend(state, buckets, rows, records, slot, True)
            return
        if connection.looks == 0:
            look(state, connection, records, False, cut_short=True)
        stop_waiting(rows, connection)
        wait_until(state, rows, connection, state.now + TICK * WHEEL_TICKS // 8)
