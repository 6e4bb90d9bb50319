"""A connection as a record: who, when, KDD's basic features, and how the attempt turned out."""

from sensor.connections.icmp import is_odd_query
from sensor.connections.identity import copy_address, is_group, is_icmp, same_address
from sensor.connections.services import SERVER_PORTS, is_login_port, service_of
from sensor.connections.tcp import tcp_state
from sensor.features.kdd import PROTOCOLS
from sensor.jit import Row, kernel
from sensor.packet import ACK, FIN, ICMP, RST, SECOND, SYN, TCP, UDP
from sensor.record import ConnState

KDD_TCP, KDD_UDP, KDD_ICMP, KDD_OTHER = range(len(PROTOCOLS))
LARGEST_PROBE = 200
WEB_PORTS = (80, 443)
"""Firewalls leave them open, so reflected floods are aimed at them."""


@kernel
def describe(state: Row, connection: Row, record: Row) -> None:
    """Fill a zeroed record."""
    record.id, record.slot, record.position = connection.id, connection.slot, state.position
    record.time, record.began = state.now, connection.began
    record.start, record.end = connection.start, connection.end
    copy_address(record.src, connection.src)
    copy_address(record.dest, connection.dest)
    record.src_port, record.dest_port = connection.src_port, connection.dest_port
    record.proto, record.vlan = connection.proto, connection.vlan
    # Acknowledgements alone are no proof of bytes.
    record.orig_bytes = connection.orig.bytes if connection.orig.packets else 0
    record.resp_bytes = connection.resp.bytes if connection.resp.packets else 0
    record.orig_packets, record.resp_packets = connection.orig.packets, connection.resp.packets
    record.tunnelled = connection.tunnelled
    record.first = connection.looks == 0
    record.provisional = connection.provisional
    record.conn_state = conn_state(connection).value
    describe_basics(connection, record)
    describe_outcome(state, connection, record)


@kernel
def conn_state(connection: Row) -> ConnState:
    if connection.proto == TCP:
        return tcp_state(connection)
    if connection.proto != UDP:
        return ConnState.OTH
    if connection.orig.packets == 0:
        return ConnState.SHR
    return ConnState.SF if connection.resp.packets else ConnState.S0


@kernel
def describe_basics(connection: Row, record: Row) -> None:
    record.duration = (connection.end - connection.start) // SECOND
    record.service = service_of(connection)
    record.src_bytes, record.dst_bytes = record.orig_bytes, record.resp_bytes
    record.wrong_fragment, record.urgent = connection.wrong_fragments, connection.urgent
    if is_icmp(connection.proto):
        record.protocol_type = KDD_ICMP
        return
    record.land = connection.src_port == connection.dest_port and same_address(connection.src, connection.dest)
    if connection.proto == TCP:
        record.protocol_type = KDD_TCP
        record.flag = min(record.conn_state, ConnState.OTH.value)  # KDD has no SHR or RSTRH
    else:
        record.protocol_type = KDD_UDP if connection.proto == UDP else KDD_OTHER


@kernel
def describe_outcome(state: Row, connection: Row, record: Row) -> None:
    record.handshake = connection.handshake
    record.login_port = connection.proto == TCP and is_login_port(connection.dest_port)
    record.window_shut = connection.window_shut and not connection.closed
    record.dripping = connection.drips > 0 and connection.bytes_heard == connection.resp.bytes & 0xFFFFFFFF
    record.open_seconds = 0 if connection.closed else (state.now - connection.began) // SECOND
    if is_group(connection.dest):
        return  # nobody owes it an answer
    record.futile_packets = connection.futile_packets
    seconds = max((state.now - connection.last_look) // SECOND, 1)
    record.futile_rate = (connection.futile_packets + seconds - 1) // seconds
    record.copy_rate = (connection.copies + seconds - 1) // seconds
    record.is_answer, record.payload_mark = connection.reply, connection.payload_mark
    record.icmp = is_icmp(connection.proto)
    record.odd_probe = connection.proto == ICMP and is_odd_query(connection.src_port, connection.dest_port)
    if connection.working or connection.retry:
        return
    # Whoever spoke first made the attempt, whatever the ports suggest.
    record.reversed = connection.responder_first
    sender = connection.resp if connection.responder_first else connection.orig
    if connection.reply:
        record.unsolicited = True
        record.stray_segment = sender.flags == RST
        return
    record.refused = connection.refused
    if connection.proto != TCP:
        record.failed, record.bulky = True, sender.bytes >= LARGEST_PROBE * sender.packets
    elif sender.flags & (SYN | FIN) == SYN:
        record.failed = record.half_open = True
    elif sender.bytes == 0 or connection.refused:  # a lone segment with data is more likely a gap in the capture
        record.failed = record.stray_segment = True
        record.odd_probe = not sender.flags & ACK


@kernel
def opens_as_reply(connection: Row, packet: Row) -> bool:
    """Is the first packet of a TCP or UDP connection of a kind that is only sent in answer?"""
    if packet.later_fragment:
        return True  # without its first piece it attempts nothing, and large datagrams are mostly answers
    if packet.proto == TCP:
        return packet.tcp_flags & RST != 0 or packet.tcp_flags & (SYN | ACK) == SYN | ACK
    at_web_port = packet.dest_port in WEB_PORTS and packet.src_port not in WEB_PORTS and SERVER_PORTS[packet.src_port]
    return (connection.responder_first or (at_web_port and packet.proto == UDP)) and packet.payload_length > 0
