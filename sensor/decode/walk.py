"""Walks one frame from its link layer to its innermost transport header."""

from sensor.decode.ip import read_extension, read_ipv4, read_ipv6, read_ipv6_fragment
from sensor.decode.layers import (
    AUTHENTICATION,
    BY_LINK_TYPE,
    DECODED,
    ETHERNET,
    GRE,
    ICMP_HEADER,
    IP_IN_IP,
    IPV4,
    IPV6,
    IPV6_FRAGMENT,
    LEAST_SIZE,
    MALFORMED,
    MAX_TUNNELS,
    RAW_IP,
    SCTP_HEADER,
    SNAP,
    TCP_HEADER,
    TOO_DEEP,
    TRUNCATED,
    UDP_HEADER,
    UNKNOWN_LINK,
    Step,
    look_up,
)
from sensor.decode.links import read_ethertyped, read_other_link
from sensor.decode.transport import read_icmp, read_sctp, read_tcp, read_udp
from sensor.decode.tunnels import read_gre, read_udp_tunnel
from sensor.decode.wire import be16
from sensor.jit import Array, Row, clear, kernel


@kernel
def decode_frame(data: Array, row: Row, walk: Row, packet: Row, pieces: Array) -> int:
    """Fill in a packet, and return the outcome."""
    frame = data[row.start : row.start + row.captured]
    walk.tunnels_allowed = MAX_TUNNELS + 1
    while True:
        begin(row, walk, packet)
        layer, at = look_up(BY_LINK_TYPE, row.link_type, UNKNOWN_LINK), 0
        # The usual path is spelled out, so that the compiler makes a straight line of it.
        if layer == ETHERNET:
            layer, at = step(frame, at, ETHERNET, walk, packet, pieces)
        if layer == IPV4:
            layer, at = step(frame, at, IPV4, walk, packet, pieces)
        if layer == TCP_HEADER:
            layer, at = step(frame, at, TCP_HEADER, walk, packet, pieces)
        while layer > DECODED:
            layer, at = step(frame, at, layer, walk, packet, pieces)
        if layer != MALFORMED or walk.tunnels == 0:
            break
        walk.tunnels_allowed = walk.tunnels - 1  # It only looked like a tunnel: walk again, and stay outside.
    walk.payload = at
    packet.payload_start = row.start + min(at, len(frame))
    packet.payload_length = max(0, walk.end - at)
    packet.payload_captured = max(0, min(len(frame), walk.limit) - at)
    return layer


@kernel
def begin(row: Row, walk: Row, packet: Row) -> None:
    walk.end = walk.limit = max(row.length, row.captured)
    walk.tunnels = walk.pieces = walk.offloaded = 0
    clear(packet)
    packet.time, packet.link_type = row.time, row.link_type
    packet.frame_start, packet.frame_captured, packet.frame_length = row.start, row.captured, walk.end


@kernel
def step(frame: Array, at: int, layer: int, walk: Row, packet: Row, pieces: Array) -> Step:
    """Read one header."""
    needed = at + LEAST_SIZE[layer]
    if needed > walk.limit:
        return MALFORMED, at
    if needed > len(frame) and LEAST_SIZE[layer] > 0:
        return TRUNCATED, at
    if layer <= SNAP:
        return read_ethertyped(frame, at, layer, packet)
    if layer == IPV4:
        return read_ipv4(frame, at, walk, packet, pieces)
    if layer == TCP_HEADER:
        payload = read_tcp(frame, at, packet)
        valid = payload >= at + 20 and (payload <= walk.end or walk.pieces > 0)
        return (DECODED if valid else MALFORMED), payload
    if layer == IPV6:
        return read_ipv6(frame, at, walk, packet)
    if layer < IPV4:
        return read_other_link(frame, at, layer)
    if layer == IPV6_FRAGMENT:
        return read_ipv6_fragment(frame, at, walk, packet, pieces)
    if layer <= AUTHENTICATION:
        return read_extension(frame, at, layer, packet)
    if layer == ICMP_HEADER:
        return DECODED, read_icmp(frame, at, packet)
    if layer == SCTP_HEADER:
        return DECODED, read_sctp(frame, at, packet)
    return read_carrier(frame, at, layer, walk, packet)


@kernel
def read_carrier(frame: Array, at: int, layer: int, walk: Row, packet: Row) -> Step:
    """Enter the tunnel that a header may begin. If it begins none, the walk ends at its payload."""
    inner, inside = DECODED, at
    if layer == UDP_HEADER:
        length = be16(frame, at + 4) - 8
        at = read_udp(frame, at, packet)
        if 0 <= length < walk.end - at and walk.pieces == 0:
            walk.end = at + length
            walk.limit = min(walk.limit, walk.end)
        inner, inside = read_udp_tunnel(frame, at, length, packet)
    elif layer == GRE:
        inner, inside = read_gre(frame, at)
    elif layer == IP_IN_IP:
        inner = RAW_IP
    if inner == DECODED or walk.tunnels == walk.tunnels_allowed:
        return DECODED, at
    if walk.tunnels == MAX_TUNNELS:
        return TOO_DEEP, at
    walk.tunnels += 1
    packet.tunnelled = True
    packet.src_port = packet.dest_port = packet.checksum = 0
    return inner, inside
