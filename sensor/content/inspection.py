"""Feeds the payload of tracked packets to their sessions, and fills in the features of records from them."""

import numpy as np

from config.sensor import SensorSettings
from sensor.content.automaton import READING, VALUE
from sensor.content.reader import lose, read
from sensor.content.rule import Flag, Mode, Reading
from sensor.content.session import SESSION, enter
from sensor.content.ssh import failures_so_far, follow
from sensor.jit import Array, Row, clear, entry, kernel, prefetch, zeros
from sensor.packet import TCP
from sensor.record import RECORD, ConnState

AHEAD = 8
FTP_DATA_PORT = 20
DESKTOP_BYTES = 1 << 16
"""An RDP server that has sent this much is showing a desktop."""

_COLUMNS = np.array([RECORD.fields[name][1] // 4 for name in VALUE])  # type: ignore[index]
_UNFINISHED, _PROMPTED = int(Flag.UNFINISHED), int(Flag.PROMPTED)


class Content:
    """Keeps a session for each slot of the connection table. Features add up over the life of a connection."""

    def __init__(self, settings: SensorSettings) -> None:
        self._sessions = zeros(settings.max_connections + 1, SESSION)

    def inspect(self, data: Array, packets: Array, records: Array) -> None:
        """Each record gets what the packets before its `position` have shown."""
        columns = records.view(np.float32).reshape(len(records), RECORD.itemsize // 4)
        _inspect(data, packets, records, columns, self._sessions)


@kernel
def _take(session: Row, packet: Row, data: Array) -> None:
    if session.connection != packet.connection:
        clear(session)
        session.connection, session.server.mode = packet.connection, Mode.SERVER_OPENING.value
    side, peer = (session.client, session.server) if packet.from_originator else (session.server, session.client)
    if READING[side.mode] == Reading.NOTHING:
        return
    start, length = np.int64(packet.payload_start), np.int64(packet.payload_length)
    payload = data[start + length - np.int64(packet.fresh_bytes) : start + np.int64(packet.payload_captured)]
    if side.mode == Mode.SSH:
        follow(session, packet, payload)
        return
    if packet.after_gap and not side.body:
        enter(side, np.int64(side.mode))  # type: ignore[arg-type]
    # What is left of a body is unknown after a gap, and so is what a short snap length cut off.
    if packet.after_gap and side.body:
        lose(side, side.body + 1)
    read(session, side, peer, payload, packet.src.low)
    if len(payload) < packet.fresh_bytes:
        lose(side, np.int64(packet.fresh_bytes) - len(payload))  # type: ignore[arg-type]


@kernel
def _is_file_transfer(session: Row, record: Row) -> bool:
    """One side only listens. Whatever the text says, it is not a dialogue with a shell."""
    silent = session.client.mode == Mode.CLIENT_OPENING or session.server.mode == Mode.SERVER_OPENING
    prompted = (session.client.flags | session.server.flags) & _PROMPTED
    return bool(silent and not prompted and record.orig_packets > 0 and record.resp_packets > 0)


@kernel
def _conclude(session: Row, record: Row) -> None:
    """Turn the counts in a record into features."""
    if session.ssh.requests == 0:
        record.num_failed_logins = record.login_failures
    elif not record.login_success:
        closed = record.final or (record.conn_state != ConnState.S1 and record.conn_state != ConnState.OTH)
        record.login_failures = failures_so_far(session.ssh, closed)
        record.login_attempts = session.ssh.requests > 2
    if session.client.mode == Mode.RDP:
        record.login_success = record.resp_bytes > DESKTOP_BYTES
    if _is_file_transfer(session, record):
        record.root_signs = record.shell_commands = record.su_attempted = 0
    record.login_success = record.login_success > 0
    record.login_attempts = max(record.login_attempts, record.login_failures + record.login_success)
    record.logged_in = record.logged_in > 0 or record.login_success > 0 or record.src_port == FTP_DATA_PORT
    record.root_shell = record.root_signs > 0
    record.su_attempted = (record.su_attempted > 0) * (1 + record.root_shell)
    record.is_host_login = record.is_host_login > 0
    record.is_guest_login = record.is_guest_login > 0
    record.request_unfinished = (session.client.flags | session.server.flags) & _UNFINISHED != 0


@entry
def _inspect(data: Array, packets: Array, records: Array, columns: Array, sessions: Array) -> None:
    done = 0
    for index in range(len(records) + 1):
        until = np.int64(records[index].position) if index < len(records) else len(packets)
        for position in range(done, until):
            if position + AHEAD < len(packets) and packets[position + AHEAD].fresh_bytes:
                prefetch(sessions, packets[position + AHEAD].slot)
            packet = packets[position]
            if packet.fresh_bytes and packet.connection and packet.proto == TCP:
                _take(sessions[packet.slot], packet, data)
        done = max(done, until)  # type: ignore[assignment]
        if index == len(records):
            break
        record = records[index]
        session = sessions[record.slot]
        if record.proto == TCP and record.orig_bytes + record.resp_bytes and session.connection == record.id:
            for value in range(len(_COLUMNS)):
                columns[index, _COLUMNS[value]] = session.values[value]
            _conclude(session, record)
