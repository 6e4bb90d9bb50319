"""Feeds the payload of tracked packets to their sessions, and fills in the features of records from them."""

import numpy as np

from config.sensor import SensorSettings
from sensor.content.automaton import READING, VALUE
from sensor.content.reader import lose, read
from sensor.content.rule import Flag, Mode, Reading
from sensor.content.session import SESSION, enter
from sensor.content.ssh import failures_so_far, follow
from sensor.features.words import word_of, words_of
from sensor.jit import Array, Row, clear, entry, kernel, prefetch, zeros
from sensor.packet import TCP
from sensor.record import ConnState

AHEAD, CACHE_LINE, PREFETCHED_BYTES = 6, 64, 256
FTP_DATA_PORT = 20
DESKTOP_BYTES = 1 << 16
"""An RDP server that has sent this much is showing a desktop."""

_COLUMNS = np.array([word_of(name) for name in VALUE])
_UNFINISHED, _ROOT, _PROMPTED = int(Flag.UNFINISHED), int(Flag.ROOT), int(Flag.PROMPTED)


class Content:
    """Keeps a session for each slot of the connection table. Features add up over the life of a connection."""

    def __init__(self, settings: SensorSettings) -> None:
        self._sessions = zeros(settings.max_connections + 1, SESSION)

    def inspect(self, data: Array, packets: Array, records: Array) -> Array:
        """Give each record what the packets before its `position` have shown. Returns which packets were read."""
        positions, was_read = np.empty(len(packets), np.int64), np.zeros(len(packets), np.bool_)
        _inspect(data, packets, positions, was_read, records, words_of(records), self._sessions)
        return was_read


@kernel
def _take(session: Row, packet: Row, data: Array) -> bool:
    """Read a packet's new payload, and say whether it was worth reading."""
    side, peer = (session.client, session.server) if packet.from_originator else (session.server, session.client)
    if READING[side.mode] == Reading.NOTHING:
        return False
    start, length = np.int64(packet.payload_start), np.int64(packet.payload_length)
    payload = data[start + length - np.int64(packet.fresh_bytes) : start + np.int64(packet.payload_captured)]
    if side.mode == Mode.SSH:
        follow(session, packet, payload)
        return True
    end = np.int64(packet.seq) + length
    if packet.after_gap and side.body:
        lose(side, end - np.int64(packet.fresh_bytes) - np.int64(side.next_seq) & 0xFFFFFFFF)  # type: ignore[arg-type]
    elif packet.after_gap:
        enter(side, np.int64(side.mode))  # type: ignore[arg-type]
    side.next_seq = end & 0xFFFFFFFF
    before = side.read
    read(session, side, peer, payload, packet.src.low)
    if len(payload) < packet.fresh_bytes:  # the snap length cut it
        lose(side, np.int64(packet.fresh_bytes) - len(payload))  # type: ignore[arg-type]
    return bool(side.read > before)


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
    elif session.client.flags & _ROOT and not session.server.flags & _ROOT:
        record.reversed = True  # a reverse shell: whoever listens is in control
    record.login_success = record.login_success > 0
    record.login_attempts = max(record.login_attempts, record.login_failures + record.login_success)
    record.logged_in = record.logged_in > 0 or record.login_success > 0 or record.src_port == FTP_DATA_PORT
    record.root_shell = record.root_signs > 0
    record.su_attempted = (record.su_attempted > 0) * (1 + record.root_shell)
    record.is_host_login = record.is_host_login > 0
    record.is_guest_login = record.is_guest_login > 0
    record.request_unfinished = (session.client.flags | session.server.flags) & _UNFINISHED != 0


@kernel
def _list_payloads(packets: Array, positions: Array) -> int:
    """Note which packets bring new payload, without a branch that could be mispredicted. Gives their number."""
    found = 0
    for position in range(len(packets)):
        positions[found] = position
        found += packets[position].fresh_bytes > 0
    return found


@kernel
def _look_ahead(later: Row, sooner: Row, sessions: Array, data: Array) -> None:
    """Start to load one packet's session, and the payload of another if its session will read it."""
    prefetch(sessions, later.slot)
    session = sessions[sooner.slot]
    if session.connection != sooner.connection or not session.finished:
        for line in range(0, min(sooner.payload_captured, PREFETCHED_BYTES), CACHE_LINE):
            prefetch(data, sooner.payload_start + line)


@kernel
def _report(session: Row, record: Row, columns: Array) -> None:
    if record.proto == TCP and record.orig_bytes + record.resp_bytes and session.connection == record.id:
        for value in range(len(_COLUMNS)):
            columns[_COLUMNS[value]] = session.values[value]
        _conclude(session, record)


@entry
def _inspect(
    data: Array, packets: Array, positions: Array, was_read: Array, records: Array, columns: Array, sessions: Array
) -> None:
    positions = positions[: _list_payloads(packets, positions)]
    taken = reported = 0
    while taken < len(positions) or reported < len(records):
        if reported < len(records) and (taken == len(positions) or records[reported].position <= positions[taken]):
            _report(sessions[records[reported].slot], records[reported], columns[reported])
            reported += 1
        else:
            if taken + 2 * AHEAD < len(positions):
                _look_ahead(packets[positions[taken + 2 * AHEAD]], packets[positions[taken + AHEAD]], sessions, data)
            packet = packets[positions[taken]]
            session = sessions[packet.slot]
            if session.connection != packet.connection:
                clear(session)
                session.connection, session.server.mode = packet.connection, Mode.SERVER_OPENING.value
            if not session.finished:
                was_read[positions[taken]] = _take(session, packet, data)
                session.finished = READING[session.client.mode] == READING[session.server.mode] == Reading.NOTHING
            taken += 1
