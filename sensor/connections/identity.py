"""Which connection a packet belongs to, which end began it, and whether the packet is a mirror's copy."""

import numpy as np

from sensor.connections.services import SERVER_PORTS
from sensor.connections.table import DEPARTED, RECENT_PACKETS
from sensor.jit import Row, kernel
from sensor.packet import ACK, ICMP, ICMPV6, IPV4_MAPPED, SECOND, SYN, TCP, UDP
from sensor.tables import mix, mix_address

COPY_DELAY = SECOND // 500


@kernel
def is_icmp(proto: int) -> bool:
    return proto == ICMP or proto == ICMPV6


@kernel
def same_address(one: Row, other: Row) -> bool:
    return one.low == other.low and one.high == other.high


@kernel
def copy_address(target: Row, source: Row) -> None:
    target.high = source.high
    target.low = source.low


@kernel
def is_group(address: Row) -> bool:
    """Multicast or the limited broadcast address."""
    if address.high == 0:
        ipv4 = np.int64(address.low) - IPV4_MAPPED
        return bool(ipv4 >> 28 == 0xE or ipv4 == 0xFFFFFFFF)
    return address.high >> np.uint64(56) == 0xFF


@kernel
def flow_key(state: Row, packet: Row) -> int:
    """The same in both directions, except for ICMP, which is one-way."""
    src = mix_address(mix(state.seed, packet.src_port), packet.src)
    dest = mix_address(mix(state.seed, packet.dest_port), packet.dest)
    if is_icmp(packet.proto):
        dest += dest
    return mix(src + dest, np.int64(packet.proto) << 16 | (np.int64(packet.vlan) if state.vlan_in_key else 0))


@kernel
def is_duplicate(state: Row, packet: Row, now: int) -> bool:
    """A packet has at most one copy, so that a flood of identical packets still shows."""
    ports = np.int64(packet.src_port) << 48 | np.int64(packet.dest_port) << 32
    mark = mix(packet.src.low, ports | np.int64(packet.checksum) << 16 | np.int64(packet.ip_id))
    mark = mix(mark ^ packet.dest.low, np.int64(packet.seq) << 32 | np.int64(packet.ack))
    shape = np.int64(packet.payload_length) << 32 | np.int64(packet.proto) << 24 | np.int64(packet.tcp_flags) << 16
    mark = mix(mark, shape | (np.int64(packet.vlan) if state.vlan_in_key else 0))
    place = np.int64(mark) & (RECENT_PACKETS - 1)
    if state.recent_marks[place] == mark and now - state.recent_times[place] <= COPY_DELAY:
        state.recent_marks[place] = 0
        return True
    state.recent_marks[place] = mark
    state.recent_times[place] = now
    return False


@kernel
def direction_mark(src: Row, src_port: int, dest: Row, dest_port: int) -> int:
    """Not keyed: which marks overwrite each other must not differ from run to run."""
    ports = np.int64(src_port) << 16 | np.int64(dest_port)
    return np.int64(mix_address(mix_address(mix(0, ports), src), dest) >> np.uint64(1))  # type: ignore[return-value]


@kernel
def remember_direction(state: Row, connection: Row) -> None:
    mark = direction_mark(connection.src, connection.src_port, connection.dest, connection.dest_port)
    state.departed[mark & (DEPARTED - 1)] = mark >> 31


@kernel
def has_departed(state: Row, src: Row, src_port: int, dest: Row, dest_port: int) -> bool:
    """Did a working connection that began in this direction end earlier?"""
    mark = direction_mark(src, src_port, dest, dest_port)
    return state.departed[mark & (DEPARTED - 1)] == mark >> 31


@kernel
def orient(state: Row, connection: Row, packet: Row) -> None:
    """Name the two ends of a new connection from its first packet."""
    tcp = packet.proto == TCP
    backwards = False
    if tcp and packet.tcp_flags & SYN:
        backwards = packet.tcp_flags & ACK != 0
    elif tcp or packet.proto == UDP:
        backwards = has_departed(state, packet.dest, packet.dest_port, packet.src, packet.src_port)
        if backwards or has_departed(state, packet.src, packet.src_port, packet.dest, packet.dest_port):
            connection.continued = True
        else:
            backwards = SERVER_PORTS[packet.src_port] and not SERVER_PORTS[packet.dest_port]
    if is_group(packet.src) != is_group(packet.dest):
        backwards = is_group(packet.src)
    connection.responder_first = backwards
    copy_address(connection.src, packet.dest if backwards else packet.src)
    copy_address(connection.dest, packet.src if backwards else packet.dest)
    connection.src_port = packet.dest_port if backwards else packet.src_port
    connection.dest_port = packet.src_port if backwards else packet.dest_port


@kernel
def is_from_originator(connection: Row, packet: Row) -> bool:
    return packet.src_port == connection.src_port and same_address(packet.src, connection.src)
