"""Tunnels over GRE and UDP. Each reader returns DECODED unless the header is valid, so a port alone is not enough."""

from sensor.decode.layers import (
    BY_ETHERTYPE,
    DECODED,
    ETHERNET,
    IPV6,
    RAW_IP,
    WIFI,
    Step,
    listed,
    look_up,
)
from sensor.decode.wire import be16, be32, byte
from sensor.jit import Array, Row, kernel

VXLAN, LINUX_VXLAN, VXLAN_GPE, GENEVE, GRE_IN_UDP, TZSP = 4789, 8472, 4790, 6081, 4754, 37008
GTP, TEREDO, AYIYA = 2152, 3544, 5072
ERSPAN, ERSPAN_III = 0x88BE, 0x22EB
TEREDO_PREFIX = 0x2001_0000
BY_TZSP_HEADER = listed({0x0100_0001: ETHERNET, 0x0101_0001: ETHERNET, 0x0100_0012: WIFI, 0x0101_0012: WIFI})


@kernel
def read_gre(frame: Array, at: int) -> Step:
    """RFC 2890, PPTP's variant of it (RFC 2637), and the mirror formats that ride on it."""
    flags, carried = be16(frame, at), be16(frame, at + 2)
    checksum, key, sequence, acknowledgement = flags >> 15, flags >> 13 & 1, flags >> 12 & 1, flags >> 7 & 1
    if flags & 0x4006:  # source routing, or an unknown version
        return DECODED, at
    at += 4 * (1 + checksum + key + sequence + acknowledgement)
    if carried == ERSPAN:  # type I has no sequence number and no header of its own
        return ETHERNET, at + 8 * sequence
    if carried == ERSPAN_III:
        frame_type, subheader = byte(frame, at + 10) >> 2 & 0x1F, byte(frame, at + 11) & 1
        return (RAW_IP if frame_type == 2 else ETHERNET), at + 12 + 8 * subheader
    if 0x8200 <= carried <= 0x8370 and carried & 0xF == 0:  # Aruba's access points
        return WIFI, at
    return look_up(BY_ETHERTYPE, carried, DECODED), at


@kernel
def read_udp_tunnel(frame: Array, at: int, length: int, packet: Row) -> Step:
    """`length` is that of the UDP payload, by the UDP header."""
    port = packet.dest_port
    if port in (VXLAN, LINUX_VXLAN, VXLAN_GPE):
        valid = byte(frame, at) & 0x78 == 0x08 and byte(frame, at + 7) == 0
        carries_ip = port == VXLAN_GPE and byte(frame, at + 3) in (1, 2)
        layer = RAW_IP if carries_ip else ETHERNET
        return (layer if valid else DECODED), at + 8
    if port == GENEVE:
        valid = be16(frame, at) & 0xC03F == 0 and byte(frame, at + 7) == 0
        layer = look_up(BY_ETHERTYPE, be16(frame, at + 2), DECODED)
        return (layer if valid else DECODED), at + 8 + 4 * byte(frame, at)
    if port == GRE_IN_UDP:
        return read_gre(frame, at)
    if port == TZSP:
        return read_tzsp(frame, at)
    if port == GTP or packet.src_port == GTP:
        return read_gtp(frame, at, length)
    if port == AYIYA or packet.src_port == AYIYA:
        return read_ayiya(frame, at)
    return read_teredo(frame, at, length, port == TEREDO or packet.src_port == TEREDO)


@kernel
def read_tzsp(frame: Array, at: int) -> Step:
    layer = look_up(BY_TZSP_HEADER, be32(frame, at), DECODED)
    at += 4
    while at < len(frame) and byte(frame, at) != 1:  # tags up to the end tag; tag 0 is padding
        at += 2 + byte(frame, at + 1) if byte(frame, at) else 1
    return layer, at + 1


@kernel
def read_gtp(frame: Array, at: int, length: int) -> Step:
    """User data of GTP version 1."""
    flags = byte(frame, at)
    if flags >> 4 != 3 or byte(frame, at + 1) != 0xFF or be16(frame, at + 2) + 8 != length:
        return DECODED, at
    at += 12 if flags & 7 else 8
    while flags & 4 and byte(frame, at - 1) and byte(frame, at):  # each extension ends in the type of the next
        at += 4 * byte(frame, at)
    return RAW_IP, at


@kernel
def read_ayiya(frame: Array, at: int) -> Step:
    forwards_ip = be16(frame, at + 2) & 0xFFF in (0x104, 0x129)
    identity, signature = 1 << (byte(frame, at) >> 4), 4 * (byte(frame, at + 1) >> 4)
    return (RAW_IP if forwards_ip else DECODED), at + 8 + identity + signature


@kernel
def read_teredo(frame: Array, at: int, length: int, to_server: bool) -> Step:
    """RFC 4380. Peers use any port, so there an address must be a Teredo address."""
    end = at + length
    if to_server and be16(frame, at) == 1:  # authentication
        at += 13 + byte(frame, at + 2) + byte(frame, at + 3)
    if to_server and be16(frame, at) == 0:  # origin indication
        at += 8
    is_ipv6 = byte(frame, at) >> 4 == 6 and at + 40 + be16(frame, at + 4) == end
    valid = is_ipv6 and (to_server or TEREDO_PREFIX in (be32(frame, at + 8), be32(frame, at + 24)))
    return (IPV6 if valid else DECODED), at
