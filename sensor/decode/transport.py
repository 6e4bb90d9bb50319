"""TCP, UDP, ICMP and SCTP. Each reader returns where the payload starts."""

from sensor.decode.wire import be16, be32, byte
from sensor.jit import Array, Row, kernel

UNKNOWN_WINDOW = 0xFFFF
"""Stands for a window that the snap length cut off: 0 would read as a stalled connection."""


@kernel
def read_tcp(frame: Array, at: int, packet: Row) -> int:
    packet.src_port, packet.dest_port = be16(frame, at), be16(frame, at + 2)
    packet.seq, packet.ack = be32(frame, at + 4), be32(frame, at + 8)
    packet.tcp_flags = byte(frame, at + 13)
    packet.window = be16(frame, at + 14) if at + 16 <= len(frame) else UNKNOWN_WINDOW
    packet.checksum = be16(frame, at + 16)
    return at + (byte(frame, at + 12) >> 4) * 4


@kernel
def read_udp(frame: Array, at: int, packet: Row) -> int:
    packet.src_port, packet.dest_port = be16(frame, at), be16(frame, at + 2)
    packet.checksum = be16(frame, at + 6)
    return at + 8


@kernel
def read_icmp(frame: Array, at: int, packet: Row) -> int:
    """The payload of an error is the packet that it quotes."""
    packet.src_port, packet.dest_port = byte(frame, at), byte(frame, at + 1)
    packet.checksum, packet.seq = be16(frame, at + 2), be32(frame, at + 4)
    return at + 8


@kernel
def read_sctp(frame: Array, at: int, packet: Row) -> int:
    packet.src_port, packet.dest_port = be16(frame, at), be16(frame, at + 2)
    packet.checksum = be16(frame, at + 8)
    return at + 12
