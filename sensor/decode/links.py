"""Link layers: everything between the start of a frame, or of a tunnel's payload, and an IP header."""

from sensor.decode.layers import (
    BY_ETHERTYPE,
    BY_LINK_TYPE,
    ETHERNET,
    FDDI,
    FRAME_RELAY,
    IPV4,
    IPV6,
    LEAST_SIZE,
    LOOPBACK,
    MALFORMED,
    MPLS,
    NFLOG,
    NOT_IP,
    PFLOG,
    PKTAP,
    PPI,
    PPP,
    PPPOE,
    RADIOTAP,
    RAW_IP,
    SLL2,
    SNAP,
    UNKNOWN_LINK,
    VLAN,
    Step,
    listed,
    look_up,
)
from sensor.decode.wire import be16, be32, byte, le16, le32
from sensor.jit import Array, Row, kernel

LONGEST_802_3 = 1500
SNAP_LLC = 0xAAAA
BY_IP_VERSION = listed({4: IPV4, 6: IPV6})
BY_ADDRESS_FAMILY = listed({2: IPV4, 10: IPV6, 23: IPV6, 24: IPV6, 28: IPV6, 30: IPV6})  # each system has its own
BY_PPP_PROTOCOL = listed({0x21: IPV4, 0x57: IPV6, 0x281: MPLS, 0x283: MPLS, 0x0800: IPV4, 0x86DD: IPV6})
BY_NLPID = listed({0x03CC: IPV4, 0x038E: IPV6, 0x0800: IPV4, 0x86DD: IPV6})
HDLC_HEADERS = (0xFF03, 0x0F00, 0x8F00)  # the address and control bytes of PPP, and of Cisco
NFLOG_PAYLOAD = 9


@kernel
def read_ethertyped(frame: Array, at: int, layer: int, packet: Row) -> Step:
    """Ethernet, and every other header of fixed size that names its payload by EtherType."""
    after = at + LEAST_SIZE[layer]
    ethertype = be16(frame, at if layer == SLL2 else after - 2)
    if layer == VLAN and packet.vlan == 0:
        packet.vlan = be16(frame, at) & 0xFFF
    if ethertype <= LONGEST_802_3:
        return (SNAP if be16(frame, after) == SNAP_LLC else NOT_IP), after
    return look_up(BY_ETHERTYPE, ethertype, NOT_IP), after


@kernel
def read_other_link(frame: Array, at: int, layer: int) -> Step:
    if layer == RAW_IP:
        return look_up(BY_IP_VERSION, byte(frame, at) >> 4, MALFORMED), at
    if layer == LOOPBACK and be16(frame, at) not in HDLC_HEADERS:  # in the byte order of the machine that wrote it
        return look_up(BY_ADDRESS_FAMILY, min(le32(frame, at), be32(frame, at)), NOT_IP), at + 4
    if layer == MPLS:
        return read_mpls(frame, at)
    if layer == PPPOE:
        return PPP, at + 6
    if layer in (PPP, LOOPBACK):  # Some systems label serial lines as loopback.
        return read_ppp(frame, at)
    if layer == FRAME_RELAY:  # RFC 2427, or Cisco's EtherType
        return look_up(BY_NLPID, be16(frame, at + 2), NOT_IP), at + 4
    if layer == NFLOG:
        return read_nflog(frame, at)
    if layer == FDDI:
        return (SNAP if be16(frame, at + 13) == SNAP_LLC else NOT_IP), at + 13
    if layer == PFLOG:
        return look_up(BY_ADDRESS_FAMILY, byte(frame, at + 1), NOT_IP), at + (byte(frame, at) + 3 & ~3)
    if layer == PKTAP:
        return look_up(BY_LINK_TYPE, le32(frame, at + 8), UNKNOWN_LINK), at + max(12, le32(frame, at))
    if layer == RADIOTAP:
        return read_wifi(frame, at + le16(frame, at + 2), radiotap_pads(frame, at))
    if layer == PPI:
        inner = look_up(BY_LINK_TYPE, le32(frame, at + 4), UNKNOWN_LINK)
        return inner, at + max(8, le16(frame, at + 2))
    return read_wifi(frame, at, False)


@kernel
def read_mpls(frame: Array, at: int) -> Step:
    """The last label does not name its payload. What is not IP is a pseudowire, with or without a control word."""
    bottom_of_stack = byte(frame, at + 2) & 1
    if not bottom_of_stack:
        return MPLS, at + 4
    version = byte(frame, at + 4) >> 4
    control_word = version == 0 and look_up(BY_ETHERTYPE, be16(frame, at + 20), NOT_IP) != NOT_IP
    return look_up(BY_IP_VERSION, version, ETHERNET), at + (8 if control_word else 4)


@kernel
def read_ppp(frame: Array, at: int) -> Step:
    if be16(frame, at) in HDLC_HEADERS:
        at += 2
    if byte(frame, at) & 1:  # a protocol number compressed to one byte
        return look_up(BY_PPP_PROTOCOL, byte(frame, at), NOT_IP), at + 1
    return look_up(BY_PPP_PROTOCOL, be16(frame, at), NOT_IP), at + 2


@kernel
def read_nflog(frame: Array, at: int) -> Step:
    """Attributes in the writer's byte order, of which one is the packet."""
    layer = look_up(BY_ADDRESS_FAMILY, byte(frame, at), NOT_IP)
    at += 4
    while at < len(frame):
        little_endian = le16(frame, at + 2) < be16(frame, at + 2)
        if min(le16(frame, at + 2), be16(frame, at + 2)) == NFLOG_PAYLOAD:
            return layer, at + 4
        at += max(4, (le16(frame, at) if little_endian else be16(frame, at)) + 3 & ~3)
    return NOT_IP, at


@kernel
def radiotap_pads(frame: Array, at: int) -> bool:
    """Whether the flags field says that the 802.11 header is padded to a multiple of four bytes."""
    present = le32(frame, at + 4)
    field = 8
    while le32(frame, at + field - 4) >> 31:  # another word of presence bits
        field += 4
    if present & 1:  # an aligned 64-bit timer comes first
        field = (field + 7 & ~7) + 8
    return present & 2 != 0 and byte(frame, at + field) & 0x20 != 0


@kernel
def read_wifi(frame: Array, at: int, padded: bool) -> Step:
    """An 802.11 data frame in the clear. Of an aggregate (A-MSDU), the first subframe."""
    kind, flags = byte(frame, at), byte(frame, at + 1)
    if kind & 0x4F != 0x08:  # not data, or data without a body
        return NOT_IP, at
    size = 30 if flags & 3 == 3 else 24  # a fourth address
    aggregate = 0
    if kind & 0x80:  # quality of service
        aggregate = byte(frame, at + size) & 0x80
        size += 6 if flags & 0x80 else 2
    at += (size + 3 & ~3 if padded else size) + (14 if aggregate else 0)
    return (SNAP if be16(frame, at) == SNAP_LLC else NOT_IP), at
