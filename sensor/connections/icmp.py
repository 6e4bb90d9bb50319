"""ICMP replies and errors. Each is a record of its own, as in KDD, but it also answers an earlier packet."""

import numpy as np

from sensor.connections.identity import copy_address, flow_key, is_icmp
from sensor.jit import Array, Row, checked_kernel, kernel
from sensor.packet import ICMP, IPV4_MAPPED, SCTP, TCP, UDP
from sensor.tables import NOWHERE, find

HEADER_BYTES = 8
NO_REPLY, ERROR, OUT_OF_HOPS = -1, -2, -3

# By type: the request that it answers, if any.
ANSWERS = np.full(256, NO_REPLY, np.int16)
ANSWERS[[0, 14, 16, 18]] = 8, 13, 15, 17
ANSWERS[[3, 4, 5, 12]] = ERROR
ANSWERS[11] = OUT_OF_HOPS
ANSWERS_V6 = np.full(256, NO_REPLY, np.int16)
ANSWERS_V6[129] = 128
ANSWERS_V6[[1, 2, 4]] = ERROR
ANSWERS_V6[3] = OUT_OF_HOPS


ECHO, TIMESTAMP, INFORMATION, ADDRESS_MASK = 8, 13, 15, 17


@kernel
def is_odd_query(icmp_type: int, code: int) -> bool:
    """Only fingerprinting tools still send these."""
    return icmp_type in (TIMESTAMP, INFORMATION, ADDRESS_MASK) or (icmp_type == ECHO and code != 0)


@kernel
def link_reply(state: Row, buckets: Array, rows: Array, data: Array, packet: Row, connection: Row) -> None:
    """If a new ICMP connection answers a known one, tell both."""
    answers = ANSWERS[packet.src_port & 0xFF] if packet.proto == ICMP else ANSWERS_V6[packet.src_port & 0xFF]
    if answers == NO_REPLY or packet.later_fragment:
        return
    connection.reply = True
    asked = state.quoted
    asked.vlan = packet.vlan
    if answers >= 0:
        copy_address(asked.src, packet.dest)
        copy_address(asked.dest, packet.src)
        asked.proto, asked.src_port, asked.dest_port = packet.proto, answers, 0
    elif not read_quote(data[packet.payload_start : packet.payload_start + packet.payload_captured], asked):
        return
    slot = find(buckets, rows, flow_key(state, asked))
    if slot != NOWHERE:
        connection.working = True
        if answers == ERROR:
            rows[slot].refused |= not rows[slot].working
        else:  # running out of hops is the answer that traceroute wants
            rows[slot].working = True


@checked_kernel
def number(quote: Array, start: int, length: int) -> int:
    value = np.uint64(0)
    for index in range(start, start + length):
        value = value << np.uint64(8) | np.uint64(quote[index])
    return value  # type: ignore[return-value]


@checked_kernel
def read_quote(quote: Array, asked: Row) -> bool:
    """Read the addresses and ports of the packet that an error quotes."""
    if len(quote) >= 20 and quote[0] >> 4 == 4:
        transport, asked.proto = np.int64(quote[0] & 0xF) * 4, quote[9]
        asked.src.high, asked.src.low = 0, np.uint64(IPV4_MAPPED) | number(quote, 12, 4)
        asked.dest.high, asked.dest.low = 0, np.uint64(IPV4_MAPPED) | number(quote, 16, 4)
    elif len(quote) >= 40 and quote[0] >> 4 == 6:
        transport, asked.proto = np.int64(40), quote[6]
        asked.src.high, asked.src.low = number(quote, 8, 8), number(quote, 16, 8)
        asked.dest.high, asked.dest.low = number(quote, 24, 8), number(quote, 32, 8)
    else:
        return False
    asked.src_port = asked.dest_port = 0
    if len(quote) >= transport + 4:
        if is_icmp(asked.proto):
            asked.src_port, asked.dest_port = quote[transport], quote[transport + 1]
        elif asked.proto in (TCP, UDP, SCTP):
            asked.src_port, asked.dest_port = number(quote, transport, 2), number(quote, transport + 2, 2)
    return True
