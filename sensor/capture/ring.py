"""One interface's TPACKET_V3 ring (packet(7), and packet_mmap in the kernel's documentation).

The kernel fills blocks of frames in memory that it shares with us, and hands each over when it is full or old.
"""

import ctypes
import mmap
import socket
import struct

import numpy as np

from config.errors import WeirError
from sensor.capture.interface import ARPHRD_LOOPBACK, RAW_IP, Interface, find_interface
from sensor.decode.frame import FRAME, Frames
from sensor.decode.wire import le16, le32
from sensor.jit import Array, entry, kernel, zeros
from sensor.packet import SECOND

BLOCK_SIZE, BLOCKS = 1 << 18, 256
BLOCKS_AT_ONCE = 16
BLOCK_TIMEOUT_MS = 25
SMALLEST_SLOT = 64

SOL_PACKET, ETH_P_ALL, SO_ATTACH_FILTER = 263, 3, 26
ADD_MEMBERSHIP, RX_RING, STATISTICS, VERSION, RESERVE, IGNORE_OUTGOING = 1, 5, 6, 10, 12, 23
TPACKET_V3, PROMISCUOUS = 2, 1
KERNELS, OURS, HAS_VLAN, HAS_TPID = 0, 1, 16, 64
BLOCK_STATUS, BLOCK_FRAMES, BLOCK_FIRST = 8, 12, 16  # in struct tpacket_block_desc
NEXT, SECONDS, NANOSECONDS, CAPTURED, LENGTH, STATUS, START, TCI, TPID = 0, 4, 8, 12, 16, 20, 24, 32, 36  # tpacket3_hdr
MAC_ADDRESSES, VLAN_TAG = 12, 4


class Ring:
    """Receives nothing until it is attached."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.socket = _packet_socket(socket.SOCK_RAW)
        self.interface = find_interface(name, self.socket)
        if self.interface.link_type == RAW_IP:  # The kernel takes off whatever link header there is.
            self.socket.close()
            self.socket = _packet_socket(socket.SOCK_DGRAM)
        self.socket.setsockopt(SOL_PACKET, VERSION, TPACKET_V3)
        self.socket.setsockopt(SOL_PACKET, RESERVE, VLAN_TAG)
        self.socket.setsockopt(SOL_PACKET, IGNORE_OUTGOING, self.interface.hardware == ARPHRD_LOOPBACK)
        request = struct.pack("7I", BLOCK_SIZE, BLOCKS, BLOCK_SIZE, BLOCKS, BLOCK_TIMEOUT_MS, 0, 0)
        self.socket.setsockopt(SOL_PACKET, RX_RING, request)
        self._memory = np.frombuffer(mmap.mmap(self.socket.fileno(), BLOCK_SIZE * BLOCKS), np.uint8)
        self._status = self._memory.view(np.uint32)[BLOCK_STATUS // 4 :: BLOCK_SIZE // 4]
        self._rows = zeros(BLOCKS_AT_ONCE * BLOCK_SIZE // SMALLEST_SLOT, FRAME)
        self._taken = self._next = 0

    def attach(self, interface: Interface) -> None:
        """The kernel counts who wants promiscuous mode, and ends it when the socket closes, however we exit."""
        self.interface = interface
        self.socket.bind((self.name, ETH_P_ALL))
        self.socket.setsockopt(SOL_PACKET, ADD_MEMBERSHIP, struct.pack("iHH8x", interface.number, PROMISCUOUS, 0))

    def set_filter(self, program: bytes) -> None:
        """The kernel swaps filters between two packets."""
        instructions = ctypes.create_string_buffer(program)
        try:
            request = struct.pack("HP", len(program) // 8, ctypes.addressof(instructions))
            self.socket.setsockopt(socket.SOL_SOCKET, SO_ATTACH_FILTER, request)
        except OSError as error:
            raise WeirError(f"the kernel refuses the filter ({error.strerror}); make it shorter") from None

    @property
    def ready(self) -> bool:
        return bool(self._status[self._next % BLOCKS] & OURS)

    def take(self) -> Frames:
        """The frames that are ready, in place. They last until `give_back`."""
        self._taken = start = self._next % BLOCKS
        self._next = start
        while self._next < min(start + BLOCKS_AT_ONCE, BLOCKS) and self.ready:
            self._next += 1
        data = self._memory[start * BLOCK_SIZE : self._next * BLOCK_SIZE]
        return Frames(data, self._rows[: _walk(data, self.interface.link_type, self._rows)])

    def give_back(self) -> None:
        self._status[self._taken : self._next] = KERNELS
        self._taken = self._next

    def drops(self) -> int:
        """Since the last call."""
        return struct.unpack("III", self.socket.getsockopt(SOL_PACKET, STATISTICS, 12))[1]

    def close(self) -> None:
        """The memory stays mapped until no block points into it."""
        self.socket.close()
        self._memory = self._status = np.zeros(0, np.uint8)


def _packet_socket(kind: int) -> socket.socket:
    try:
        return socket.socket(socket.AF_PACKET, kind, 0)
    except PermissionError:
        remedy = "run it as root, or as the service, whose unit grants it"
        raise WeirError(f"capturing needs the capability CAP_NET_RAW; {remedy}") from None


@entry
def _walk(data: Array, link_type: int, rows: Array) -> int:
    count = 0
    for block in range(0, len(data), BLOCK_SIZE):
        at = block + le32(data, block + BLOCK_FIRST)
        for _ in range(le32(data, block + BLOCK_FRAMES)):
            row = rows[count]
            row.time = le32(data, at + SECONDS) * SECOND + le32(data, at + NANOSECONDS)
            start, status, tag = at + le16(data, at + START), le32(data, at + STATUS), 0
            if status & HAS_VLAN and link_type != RAW_IP:
                tpid = le16(data, at + TPID) if status & HAS_TPID else 0x8100
                restore_tag(data, start, tpid << 16 | le16(data, at + TCI))
                tag = VLAN_TAG
            row.start, row.link_type = start - tag, link_type
            row.captured, row.length = le32(data, at + CAPTURED) + tag, le32(data, at + LENGTH) + tag
            at += le32(data, at + NEXT)
            count += 1
    return count


@kernel
def restore_tag(data: Array, start: int, tag: int) -> None:
    """The kernel takes out the outer VLAN tag. Put it back, using the room reserved before the frame."""
    for at in range(start, start + MAC_ADDRESSES):
        data[at - VLAN_TAG] = data[at]
    for index in range(VLAN_TAG):
        data[start + MAC_ADDRESSES - 1 - index] = tag >> 8 * index & 0xFF
