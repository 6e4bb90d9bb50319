"""Gives each fragment the addresses and ports of its datagram, without reassembling it.

A fragment that comes before the transport header waits for it, and comes out right after it. If the header does not
come in time, the fragment comes out as an orphan, with ports 0. Its bytes are gone by then, but not its length.
"""

from sensor.decode.datagrams import HEAD, LIFETIME, REMEMBERED, Fragments, fits, in_turn, is_whole, restart
from sensor.decode.ip import LONGEST_DATAGRAM, TINY
from sensor.decode.transport import read_tcp
from sensor.decode.wire import byte
from sensor.jit import Array, Row, kernel
from sensor.packet import ACK, SECOND, TCP
from sensor.tables import NOWHERE, find, insert, mix, mix_address, remove

PATIENCE = SECOND
RELEASED = -1


@kernel
def emit_fragment(data: Array, walk: Row, pieces: Array, table: Fragments, packets: Array, counts: Row) -> None:
    """Finish the packet that was just decoded. It is a piece of one datagram, or of several if tunnels nest."""
    state = table.state[0]
    packet = packets[state.emitted]
    state.emitted += 1
    time, early, payload = packet.time, NOWHERE, walk.payload
    innermost = pieces[walk.pieces - 1]
    for index in range(walk.pieces - 1, -1, -1):
        piece = pieces[index]
        slot = datagram_of(piece, time, table, counts)
        datagram = table.datagrams[slot]
        packet.wrong_fragment |= not fits(datagram, table.extents[slot * REMEMBERED :], piece, time)
        if index < walk.pieces - 1 or not packet.later_fragment:
            note_first(datagram, packet, payload - piece.start, piece.tunnels < walk.tunnels)
            packet.payload_length = max(0, min(packet.payload_length, piece.start + piece.length - payload))
        elif datagram.has_first:
            adopt(packet, datagram, piece.offset)
        elif not completes_head(data, packet, piece, datagram, table.heads[slot * HEAD : (slot + 1) * HEAD]):
            early = slot
        while early == NOWHERE and datagram.has_first and datagram.oldest_waiting != NOWHERE:
            release(datagram.oldest_waiting, time, table, packets)
    if early != NOWHERE:
        hold(packet, innermost.offset, early, table)


@kernel
def datagram_of(piece: Row, time: int, table: Fragments, counts: Row) -> int:
    state, datagrams = table.state[0], table.datagrams
    key = mix(mix_address(mix_address(state.seed, piece.src), piece.dest), piece.identity)
    slot = find(table.buckets, datagrams, key)
    if slot == NOWHERE:
        slot = in_turn(datagrams, state.datagrams)
        old = datagrams[slot]
        if state.datagrams >= len(datagrams) - 1:
            remove(table.buckets, datagrams, slot)
            counts.fragments_evicted += time < old.expires and not is_whole(old)
        state.datagrams += 1
        insert(table.buckets, datagrams, slot, key)
    elif 0 < datagrams[slot].expires - time <= LIFETIME + PATIENCE:  # and the clock has not stepped back
        return slot
    disown(datagrams[slot], table.waiting)
    restart(datagrams[slot], time)
    return slot


@kernel
def disown(datagram: Row, waiting: Array) -> None:
    """What still waits for a forgotten datagram waits on for row 0, which never has a header."""
    while datagram.oldest_waiting != NOWHERE:
        held = waiting[datagram.oldest_waiting]
        held.datagram, datagram.oldest_waiting = NOWHERE, held.next


@kernel
def note_first(datagram: Row, packet: Row, payload_from: int, is_tunnel: bool) -> None:
    """In a tunnel, the inner header tells where the payload ends. Otherwise it runs to the end of the datagram."""
    datagram.first, datagram.has_first = packet, True
    datagram.payload_from = payload_from
    datagram.payload_to = payload_from + packet.payload_length if is_tunnel else 2 * LONGEST_DATAGRAM


@kernel
def adopt(packet: Row, datagram: Row, offset: int) -> None:
    """Make a fragment the continuation of its datagram's first packet."""
    first = datagram.first
    start = max(offset, datagram.payload_from)
    header = min(start - offset, packet.payload_captured)
    packet.payload_length = max(0, min(offset + packet.payload_length, datagram.payload_to) - start)
    packet.payload_start += header
    packet.payload_captured = min(packet.payload_captured - header, packet.payload_length)
    packet.src, packet.dest, packet.proto, packet.vlan = first.src, first.dest, first.proto, first.vlan
    packet.src_port, packet.dest_port, packet.window = first.src_port, first.dest_port, first.window
    packet.seq = (first.seq + (start - datagram.payload_from if first.proto == TCP else 0)) & 0xFFFF_FFFF
    packet.ack, packet.tcp_flags, packet.tunnelled = first.ack, first.tcp_flags & ACK, first.tunnelled
    packet.checksum = first.checksum ^ offset  # so that it does not look like a copy of its neighbour


@kernel
def completes_head(data: Array, packet: Row, piece: Row, datagram: Row, head: Array) -> bool:
    """Collect the start of a TCP header. The fragment that completes it stands for the whole header."""
    if packet.proto != TCP or piece.offset >= HEAD or packet.payload_captured < TINY:
        return False
    for index in range(TINY):
        head[piece.offset + index] = byte(data, packet.payload_start + index)
    datagram.head_parts |= 1 << piece.offset // TINY
    if datagram.head_parts != 0b11:
        return False
    note_first(datagram, packet, read_tcp(head, 0, packet), False)
    adopt(packet, datagram, piece.offset)
    packet.tcp_flags, packet.later_fragment = datagram.first.tcp_flags, False
    return True


@kernel
def hold(packet: Row, offset: int, slot: int, table: Fragments) -> None:
    """Take back the packet that came out last, to wait for its datagram's header."""
    state, datagram = table.state[0], table.datagrams[slot]
    row = in_turn(table.waiting, state.held)
    held = table.waiting[row]
    held.packet, held.offset, held.datagram, held.next = packet, offset, slot, NOWHERE
    held.packet.payload_start = held.packet.payload_captured = held.packet.frame_start = held.packet.frame_captured = 0
    held.packet.checksum = offset
    if datagram.oldest_waiting == NOWHERE:
        datagram.oldest_waiting = row
    else:
        table.waiting[datagram.newest_waiting].next = row
    datagram.newest_waiting = row
    state.held += 1
    state.emitted -= 1


@kernel
def release(row: int, time: int, table: Fragments, packets: Array) -> None:
    """Let out the fragment that has waited longest for its datagram."""
    state, held = table.state[0], table.waiting[row]
    datagram = table.datagrams[held.datagram]
    datagram.oldest_waiting = held.next
    held.packet.time = time
    if datagram.has_first:
        adopt(held.packet, datagram, held.offset)
    packets[state.emitted] = held.packet
    state.emitted += 1
    held.offset = RELEASED


@kernel
def release_orphans(time: int, table: Fragments, packets: Array) -> None:
    """Let out what has waited too long, and keep a row free for the next fragment."""
    state = table.state[0]
    while state.freed < state.held:
        row = in_turn(table.waiting, state.freed)
        if table.waiting[row].offset != RELEASED:
            deadline = table.waiting[row].packet.time + PATIENCE
            if state.held - state.freed == len(table.waiting) - 1:
                deadline = table.waiting[in_turn(table.waiting, state.held - 1)].packet.time
            elif deadline - 2 * PATIENCE < time < deadline:  # and the clock has not stepped back
                return
            release(row, min(time, deadline), table, packets)
        state.freed += 1
