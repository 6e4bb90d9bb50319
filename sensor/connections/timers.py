"""When each connection needs attention next.

Connections wait on a wheel of ticks, each tick a first-in, first-out ring whose head is a spare row after the table.
A packet does not move its connection: when the tick comes, the connection is found to be active and waits again.
"""

import numpy as np

from sensor.connections.identity import is_icmp
from sensor.connections.services import is_interactive_port
from sensor.connections.table import TICK, WHEEL_TICKS
from sensor.connections.tcp import INACTIVE, OPENING
from sensor.jit import Array, Row, kernel
from sensor.packet import TCP
from sensor.tables import NOWHERE


def empty_wheel(rows: Array) -> None:
    heads = np.arange(len(rows) - WHEEL_TICKS, len(rows))
    rows["earlier"][heads] = rows["later"][heads] = heads


@kernel
def head_of(rows: Array, tick: int) -> int:
    return len(rows) - WHEEL_TICKS + (tick & (WHEEL_TICKS - 1))


@kernel
def waiting_at(rows: Array, tick: int) -> int:
    """The first connection that waits for this tick, or NOWHERE."""
    head = head_of(rows, tick)
    first = np.int64(rows[head].later)
    return NOWHERE if first == head else first  # type: ignore[return-value]


@kernel
def soonest(state: Row, rows: Array) -> int:
    """The connection whose turn is next. There must be one."""
    tick = state.tick
    while waiting_at(rows, tick) == NOWHERE:
        tick += 1
    return waiting_at(rows, tick)


@kernel
def wait_until(state: Row, rows: Array, connection: Row, time: int) -> None:
    tick = min(max((time + TICK - 1) // TICK, state.tick + 1), state.tick + WHEEL_TICKS - 1)
    head = head_of(rows, tick)
    connection.earlier, connection.later = rows[head].earlier, head
    rows[connection.earlier].later = rows[head].earlier = connection.slot


@kernel
def stop_waiting(rows: Array, connection: Row) -> None:
    rows[connection.earlier].later = connection.later
    rows[connection.later].earlier = connection.earlier


@kernel
def expiry(state: Row, connection: Row) -> int:
    """When the connection ends if nothing more comes."""
    if not connection.indexed:
        return connection.last_active
    if connection.proto != TCP:
        timeout = state.attempt_timeout if is_icmp(connection.proto) else state.datagram_timeout
    elif connection.closed:
        timeout = state.close_delay
    elif connection.orig.state == OPENING and connection.resp.state == INACTIVE and not connection.working:
        timeout = state.attempt_timeout
    elif connection.working and is_interactive_port(connection.dest_port):
        timeout = state.login_timeout
    else:
        timeout = state.tcp_timeout
    return connection.last_active + timeout
