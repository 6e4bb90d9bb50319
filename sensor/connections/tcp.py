"""The life of a TCP connection. Each side moves on by the flags that it sends; Zeek's state follows from the two."""

from sensor.connections.sequence import count_acknowledged, count_sent, distance
from sensor.jit import Row, kernel
from sensor.packet import ACK, FIN, RST, SECOND, SYN, TCP, URG
from sensor.record import ConnState

INACTIVE, MIDSTREAM, OPENING, ESTABLISHED, CLOSED, RESET = range(6)

SHUT_WINDOW = 0
DRIP_PAUSE = SECOND


@kernel
def starts_anew(connection: Row, packet: Row, from_originator: bool) -> bool:
    """Is this the SYN of another connection on the same ports, rather than a repeated, late or simultaneous one?"""
    if packet.tcp_flags & (SYN | ACK) != SYN:
        return False
    side = connection.orig if from_originator else connection.resp
    if side.flags & SYN:
        return packet.seq != side.first_seq or connection.refused
    if side.has_seq:
        return distance(packet.seq, side.next_seq) != 1 or connection.closed
    return from_originator or connection.orig.state != OPENING or connection.closed


@kernel
def is_retry(connection: Row, packet: Row) -> bool:
    """Some systems repeat a refused SYN. That is a connection of its own, but not another attempt."""
    return connection.refused and packet.proto == TCP and packet.seq == connection.orig.first_seq


@kernel
def follow(connection: Row, packet: Row, from_originator: bool) -> None:
    """Apply one segment."""
    side = connection.orig if from_originator else connection.resp
    peer = connection.resp if from_originator else connection.orig
    flags = packet.tcp_flags
    useful = flags & ~side.flags != 0
    if not flags & RST:
        useful |= count_sent(side, packet)
        if flags & ACK:
            useful |= count_acknowledged(peer, packet)
    if flags & (ACK | SYN | RST) == ACK:
        acknowledge(connection, side, peer, packet, from_originator)
    if not useful and peer.state != ESTABLISHED and peer.state != MIDSTREAM and peer.state != CLOSED:
        connection.futile_packets += 1
        connection.copies += 1
    if from_originator and packet.fresh_bytes:
        note_pace(connection, packet)
    if flags & URG:
        connection.urgent += 1
    if flags & (SYN | FIN | RST) or side.state == INACTIVE:
        advance(side, peer, packet, from_originator)
        connection.closed = has_closed(connection)
        connection.refused |= flags & RST != 0 and not connection.working and peer.packets > 0 and not peer.flags & RST
    side.flags |= flags


@kernel
def acknowledge(connection: Row, side: Row, peer: Row, packet: Row, from_originator: bool) -> None:
    """A plain segment shows that the connection works, unless it is all there is, as in an ACK scan."""
    if not connection.working:
        connection.working = side.flags & SYN != 0 or (peer.flags & ACK != 0 and not peer.flags & RST)
        connection.working |= side.packets > 0 and packet.fresh_bytes + peer.bytes > 0
    if from_originator:
        connection.window_shut = packet.window == SHUT_WINDOW
        if not connection.handshake and side.flags & peer.flags & SYN:
            # Only a host that received the SYN-ACK knows its number.
            connection.handshake = distance(peer.first_seq, packet.ack) == 1


@kernel
def note_pace(connection: Row, packet: Row) -> None:
    """A request that comes drop by drop shows through encryption."""
    heard = connection.resp.bytes & 0xFFFFFFFF
    if heard != connection.bytes_heard:
        connection.drips = 0
    elif connection.spoke_at and packet.time - connection.spoke_at >= DRIP_PAUSE:
        connection.drips += 1
    connection.spoke_at, connection.bytes_heard = packet.time, heard


@kernel
def advance(side: Row, peer: Row, packet: Row, from_originator: bool) -> None:
    flags = packet.tcp_flags
    if side.state == RESET:
        return
    if side.state == CLOSED:
        if flags & RST and not peer.flags & FIN:
            side.state = RESET
        return
    if flags & SYN and side.state <= MIDSTREAM:
        side.state = OPENING if from_originator and not peer.flags & SYN else ESTABLISHED
        if peer.state == OPENING:
            peer.state = ESTABLISHED
    if flags & RST:
        side.state = RESET
    elif flags & FIN:
        side.state = CLOSED
    elif side.state == INACTIVE and (peer.state != OPENING or packet.payload_length):
        side.state = ESTABLISHED if flags & ACK and peer.state == ESTABLISHED else MIDSTREAM


@kernel
def has_closed(connection: Row) -> bool:
    orig, resp = connection.orig.state, connection.resp.state
    if orig == RESET or resp == RESET:
        return True
    return (orig == CLOSED and resp in (CLOSED, INACTIVE)) or (resp == CLOSED and orig == INACTIVE)


@kernel
def tcp_state(connection: Row) -> ConnState:
    orig, resp = connection.orig, connection.resp
    if resp.state == RESET:
        if orig.state == OPENING or (orig.state == RESET and orig.bytes + resp.bytes == 0):
            return ConnState.REJ
        return ConnState.RSTRH if orig.state <= MIDSTREAM else ConnState.RSTR
    if orig.state == RESET:
        if resp.state > MIDSTREAM:
            return ConnState.RSTO
        return ConnState.RSTOS0 if orig.flags & SYN and not connection.working else ConnState.OTH
    if orig.state == CLOSED:
        if resp.state == CLOSED:
            return ConnState.SF
        return ConnState.SH if resp.state <= MIDSTREAM else ConnState.S2
    if resp.state == CLOSED:
        return ConnState.SHR if orig.state <= MIDSTREAM else ConnState.S3
    if orig.state == OPENING and resp.state == INACTIVE:
        return ConnState.S0
    return ConnState.S1 if orig.state == ESTABLISHED and resp.state == ESTABLISHED else ConnState.OTH
